package io.github.horovod4j.cli.launch;

import io.github.horovod4j.cli.output.Console;
import io.github.horovod4j.cli.output.LineTagger;
import io.github.horovod4j.cli.output.Relay;
import io.github.horovod4j.cli.spawn.WorkerProcess;
import java.io.IOException;
import java.util.OptionalInt;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** One running rank: its process, and its output on the way to the console. */
final class RankProcess {
    private final int rank;
    private final WorkerProcess worker;
    private final Process keeper;
    private final Accusation onStdout = new Accusation();
    private final Accusation onStderr = new Accusation();
    private final Relay stdout;
    private final Relay stderr;

    private RankProcess(int rank, WorkerProcess worker, LineTagger outTagger, LineTagger errTagger) {
        this.rank = rank;
        this.worker = worker;
        keeper = worker.process();
        stdout = Relay.start("stdout-" + rank, keeper.getInputStream(), outTagger, onStdout::scan);
        stderr = Relay.start("stderr-" + rank, keeper.getErrorStream(), errTagger, onStderr::scan);
    }

    static RankProcess start(int rank, Supervisor.Starter starter, Console console)
            throws IOException, InterruptedException {
        try {
            LineTagger outTagger = console.stdoutOf(rank);
            LineTagger errTagger = console.stderrOf(rank);
            return new RankProcess(rank, starter.start(rank), outTagger, errTagger);
        } catch (IOException e) {
            throw new IOException("cannot start rank " + rank + ": " + e.getMessage(), e);
        }
    }

    int rank() {
        return rank;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Neither stage can fail.
    void onExit(Consumer<RankProcess> listener) {
        keeper.onExit().thenRun(() -> listener.accept(this));
    }

    /** Returns the exit code, which is 128 + n after signal n, or nothing while the rank runs. */
    OptionalInt exitCode() {
        return keeper.isAlive() ? OptionalInt.empty() : OptionalInt.of(keeper.exitValue());
    }

    /** Waits for the exit, but not past a time on {@link System#nanoTime}'s clock. */
    void awaitExit(long deadlineNanos) throws InterruptedException {
        keeper.waitFor(deadlineNanos - System.nanoTime(), TimeUnit.NANOSECONDS);
    }

    /** Waits until the rank has exited and all its output is on the console. */
    void awaitEnd() throws InterruptedException {
        keeper.waitFor();
        stdout.awaitEnd();
        stderr.awaitEnd();
    }

    /** Returns the rank that this one's output blames for the end of the job. */
    OptionalInt accusedRank() {
        return onStderr.accusedRank().isPresent() ? onStderr.accusedRank() : onStdout.accusedRank();
    }

    /** See {@link WorkerProcess#hostNote}. */
    String hostNote() {
        return worker.hostNote();
    }

    /** See {@link WorkerProcess#stop}. */
    void stop() {
        worker.stop();
    }
}
