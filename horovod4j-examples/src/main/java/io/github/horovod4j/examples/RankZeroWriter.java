package io.github.horovod4j.examples;

import io.github.horovod4j.Communicator;
import java.io.PrintWriter;
import java.io.Writer;

/** Passes text on only while this process is rank 0, which in an elastic job can change. */
final class RankZeroWriter extends Writer {
    private final Communicator ranks;
    private final PrintWriter out;

    RankZeroWriter(Communicator ranks, PrintWriter out) {
        this.ranks = ranks;
        this.out = out;
    }

    @Override
    public void write(char[] text, int offset, int length) {
        if (ranks.rank() == 0) {
            out.write(text, offset, length);
        }
    }

    @Override
    public void flush() {
        out.flush();
    }

    @Override
    public void close() {
        flush();
    }
}
