package io.github.horovod4j.examples;

import io.github.horovod4j.InProcessJob;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/** How an example ended on one rank of a job in this JVM. */
record Run(int exitCode, String out, String err) {
    static List<Run> onRanks(int rankCount, Supplier<Example> example, String... arguments) {
        return onRanks(rankCount, example, rank -> List.of(arguments));
    }

    static List<Run> onRanks(int rankCount, Supplier<Example> example, IntFunction<List<String>> argumentsByRank) {
        return InProcessJob.call(rankCount, hvd -> {
            StringWriter out = new StringWriter();
            StringWriter err = new StringWriter();
            int exitCode = example.get()
                    .commandLine(() -> hvd)
                    .setOut(new PrintWriter(out))
                    .setErr(new PrintWriter(err))
                    .execute(argumentsByRank.apply(hvd.rank()).toArray(String[]::new));
            return new Run(exitCode, out.toString(), err.toString());
        });
    }

    String lastLine() {
        return out.lines().reduce((earlier, later) -> later).orElseThrow();
    }
}
