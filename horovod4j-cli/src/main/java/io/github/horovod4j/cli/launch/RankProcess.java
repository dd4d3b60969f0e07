package io.github.horovod4j.cli.launch;

import io.github.horovod4j.cli.output.Console;
import io.github.horovod4j.cli.output.Relay;
import io.github.horovod4j.cli.program.Installation;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * One running rank. It runs under {@code rank-keeper.sh}, which stops it and all that it started once the keeper's
 * standard input closes. The system closes that pipe if the launcher dies, so nothing is left even after SIGKILL.
 */
final class RankProcess {
    private final int rank;
    private final Process keeper;
    private final Accusation onStdout = new Accusation();
    private final Accusation onStderr = new Accusation();
    private final Relay stdout;
    private final Relay stderr;

    private RankProcess(int rank, Process keeper, Console console) {
        this.rank = rank;
        this.keeper = keeper;
        stdout = Relay.start("stdout-" + rank, keeper.getInputStream(), console.stdoutOf(rank), onStdout::scan);
        stderr = Relay.start("stderr-" + rank, keeper.getErrorStream(), console.stderrOf(rank), onStderr::scan);
    }

    static RankProcess start(int rank, List<String> command, Map<String, String> environment, Console console)
            throws IOException {
        // With -p, the keeper's shell ignores BASH_ENV, SHELLOPTS and exported functions.
        List<String> kept = new ArrayList<>(List.of(
                "bash",
                "-p",
                Installation.rankKeeper().toString(),
                UUID.randomUUID().toString()));
        kept.addAll(command);
        ProcessBuilder builder = new ProcessBuilder(kept);
        builder.environment().putAll(environment);
        try {
            return new RankProcess(rank, builder.start(), console);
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

    /** Has the keeper send SIGTERM, and SIGKILL five seconds later. Does not wait. */
    void stop() {
        try {
            keeper.getOutputStream().close();
        } catch (IOException e) {
            throw new UncheckedIOException("cannot stop rank " + rank + ": " + e.getMessage(), e);
        }
    }
}
