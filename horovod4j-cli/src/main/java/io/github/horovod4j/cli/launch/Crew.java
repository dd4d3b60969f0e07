package io.github.horovod4j.cli.launch;

import io.github.horovod4j.cli.hosts.Host;
import io.github.horovod4j.cli.output.Console;
import io.github.horovod4j.cli.program.Program;
import io.github.horovod4j.cli.spawn.Spawner;
import io.github.horovod4j.cli.spawn.Preflight;
import io.github.horovod4j.cli.spawn.WorkerProcess;
import io.github.horovod4j.internal.text.Words;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;

/** The processes of an elastic job. One thread uses it, and what happens on others comes back to that one as a task. */
final class Crew {
    /** Hears how each worker ended, which may be before it began. */
    interface Listener {
        void ended(int worker, int exitCode, String how);
    }

    private final Program program;
    private final Preflight spawners;
    private final Console console;
    private final Executor mainThread;
    private final Listener listener;
    private final Map<String, Spawner> fitSites = new ConcurrentHashMap<>();
    private final Map<Integer, RankProcess> running = new HashMap<>();
    private final Set<Integer> alive = new HashSet<>();
    private final Set<Integer> unwanted = new HashSet<>();

    Crew(Program program, Preflight spawners, Console console, Executor mainThread, Listener listener) {
        this.program = program;
        this.spawners = spawners;
        this.console = console;
        this.mainThread = mainThread;
        this.listener = listener;
    }

    /** Starts a worker in the background, since its host may take long to answer. */
    void start(int worker, Host host, int workersOnHost, Map<String, String> variables) {
        Thread keeper = new Thread(
                () -> keep(worker, host, spawner -> spawner.start(program, workersOnHost, variables)), "worker-" + worker);
        alive.add(worker);
        keeper.setDaemon(true);
        keeper.start();
    }

    private interface Start {
        WorkerProcess at(Spawner spawner) throws IOException, InterruptedException;
    }

    private void keep(int worker, Host host, Start start) {
        try {
            Spawner known = fitSites.get(host.name());
            Spawner spawner = known == null ? spawners.prepare(host) : known;
            fitSites.put(host.name(), spawner);
            RankProcess process = RankProcess.start(worker, unused -> start.at(spawner), console);
            mainThread.execute(() -> started(worker, process));
            process.awaitEnd();
            int exitCode = process.exitCode().orElseThrow();
            if (exitCode != 0) {
                // It may come back as a new machine of the same name.
                fitSites.remove(host.name());
            }
            end(worker, exitCode, "ended with " + RootCause.describe(exitCode) + "." + process.hostNote());
        } catch (IOException | InterruptedException | RuntimeException e) {
            end(worker, 1, "did not start: " + Words.reason(e));
        }
    }

    private void started(int worker, RankProcess process) {
        running.put(worker, process);
        if (unwanted.contains(worker)) {
            process.stop();
        }
    }

    private void end(int worker, int exitCode, String how) {
        mainThread.execute(() -> {
            alive.remove(worker);
            running.remove(worker);
            unwanted.remove(worker);
            listener.ended(worker, exitCode, how);
        });
    }

    /** Stops a worker now, or as soon as it has started. */
    void stop(int worker) {
        if (unwanted.add(worker) && running.containsKey(worker)) {
            running.get(worker).stop();
        }
    }

    /** Returns the workers that have started and not ended. */
    Set<Integer> running() {
        return Set.copyOf(running.keySet());
    }

    /** Returns those, and the ones that are starting. */
    Set<Integer> alive() {
        return Set.copyOf(alive);
    }
}
