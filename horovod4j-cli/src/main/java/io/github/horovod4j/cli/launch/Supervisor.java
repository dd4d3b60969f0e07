package io.github.horovod4j.cli.launch;

import io.github.horovod4j.cli.hosts.Parallel;
import io.github.horovod4j.cli.output.Console;
import io.github.horovod4j.cli.spawn.StopSignal;
import io.github.horovod4j.cli.spawn.WorkerProcess;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;

/** Sees one job through, however its ranks are started: to success, the first failure, or a signal to the launcher. */
final class Supervisor {
    /** After a failure, the other ranks get this long to notice it and print their own errors. */
    static final Duration LAST_WORDS = Duration.ofSeconds(2);

    /** A rank that its peers blame gets longer, since its error and exit code are the ones that matter. */
    static final Duration LAST_WORDS_OF_ACCUSED = Duration.ofSeconds(10);

    /** Starts one rank. Several threads call it at once. */
    interface Starter {
        WorkerProcess start(int rank) throws IOException, InterruptedException;
    }

    private final Console console;
    private final List<RankProcess> ranks = new CopyOnWriteArrayList<>();
    private final BlockingQueue<RankProcess> exited = new LinkedBlockingQueue<>();
    private final StopSignal signal = new StopSignal();

    private volatile boolean startFailed;

    Supervisor(Console console) {
        this.console = console;
    }

    /** Returns the job's exit code, once every process is gone and all output is on the console. */
    int run(int size, Starter starter) throws IOException, InterruptedException {
        signal.watch(() -> ranks.forEach(RankProcess::stop));
        Optional<RootCause> failure;
        try {
            Parallel.map(IntStream.range(0, size).boxed().toList(), rank -> start(rank, starter));
            failure = awaitFailure();
        } finally {
            ranks.forEach(RankProcess::stop);
            for (RankProcess rank : ranks) {
                rank.awaitEnd();
            }
            signal.close();
        }
        failure.ifPresent(blame -> console.report(
                blame.message() + find(blame.rank()).orElseThrow().hostNote()));
        return failure.map(RootCause::exitCode).orElse(0);
    }

    /** Tells whether the rank was started, which it is not once the job is lost. */
    private boolean start(int rank, Starter starter) throws IOException, InterruptedException {
        if (signal.wasReceived() || startFailed) {
            return false;
        }
        try {
            RankProcess process = RankProcess.start(rank, starter, console);
            ranks.add(process);
            process.onExit(exited::add);
            return true;
        } catch (IOException | RuntimeException e) {
            startFailed = true;
            throw e;
        }
    }

    private Optional<RankProcess> find(int rank) {
        return ranks.stream().filter(process -> process.rank() == rank).findFirst();
    }

    /** After a signal no rank is to blame, and the JVM sets the exit code. */
    private Optional<RootCause> awaitFailure() throws InterruptedException {
        for (int i = 0; i < ranks.size() && !signal.wasReceived(); i++) {
            RankProcess rank = exited.take();
            int exitCode = rank.exitCode().orElseThrow();
            if (exitCode != 0 && !signal.wasReceived()) {
                return Optional.of(judge(rank, exitCode));
            }
        }
        return Optional.empty();
    }

    private RootCause judge(RankProcess failed, int exitCode) throws InterruptedException {
        awaitExits(ranks, LAST_WORDS);
        failed.awaitEnd();
        RankProcess accused = find(failed.accusedRank().orElse(failed.rank())).orElse(failed);
        awaitExits(List.of(accused), LAST_WORDS_OF_ACCUSED);
        return RootCause.weigh(failed.rank(), exitCode, accused.rank(), accused.exitCode());
    }

    private static void awaitExits(List<RankProcess> awaited, Duration timeout) throws InterruptedException {
        long deadlineNanos = System.nanoTime() + timeout.toNanos();
        for (RankProcess rank : awaited) {
            rank.awaitExit(deadlineNanos);
        }
    }
}
