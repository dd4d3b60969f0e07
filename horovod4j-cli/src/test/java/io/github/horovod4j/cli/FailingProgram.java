package io.github.horovod4j.cli;

import io.github.horovod4j.Horovod;

/**
 * Rank 1 leaves the job early, and exits with 7 only after rank 0 has died of that. With an argument, rank 0 prints
 * that and not its exception.
 */
public final class FailingProgram {
    private FailingProgram() {}

    public static void main(String[] arguments) throws Exception {
        if (arguments.length > 0) {
            Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> System.err.println(arguments[0]));
        }
        ProcessHandle keeperOfRankZero;
        try (Horovod hvd = Horovod.init()) {
            long keeper = ProcessHandle.current().parent().orElseThrow().pid();
            keeperOfRankZero = ProcessHandle.of(hvd.broadcast(keeper, 0)).orElseThrow();
            hvd.barrier();
            if (hvd.rank() == 0) {
                hvd.barrier();
            }
        }
        keeperOfRankZero.onExit().join();
        System.exit(7);
    }
}
