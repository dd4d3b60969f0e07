package io.github.horovod4j.internal.trace;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.horovod4j.internal.controller.autotune.Autotuner;
import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.text.Words;
import java.io.FileNotFoundException;
import java.io.FileOutputStream;
import java.io.PrintStream;

/** The CSV file of autotune's samples. Rows come many steps apart, so each is written at once. */
final class AutotuneLog {
    private final String file;

    /** It never throws, and an interrupt does not close it. */
    private final PrintStream out;

    AutotuneLog(String file) {
        this.file = file;
        try {
            out = new PrintStream(new FileOutputStream(file), true, UTF_8);
        } catch (FileNotFoundException e) {
            throw new IllegalArgumentException(
                    SettingTable.AUTOTUNE_LOG.name() + " is of no use: rank 0 cannot write " + Words.reason(e)
                            + ". Name a file in a folder that exists and is writable.",
                    e);
        }
        add(Autotuner.LOG_HEADER);
    }

    void add(String row) {
        out.println(row);
    }

    void close() {
        out.close();
        if (out.checkError()) {
            Log.warn("The autotune log " + file + " is cut short, since it could not be written.");
        }
    }
}
