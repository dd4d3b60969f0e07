package io.github.horovod4j.cli.launch;

import io.github.horovod4j.cli.elastic.HostDiscovery;
import io.github.horovod4j.cli.elastic.ElasticOptions;
import io.github.horovod4j.cli.elastic.HostManager;
import io.github.horovod4j.cli.hosts.Host;
import io.github.horovod4j.cli.hosts.HostList;
import io.github.horovod4j.cli.options.SettingChoices;
import io.github.horovod4j.cli.output.Console;
import io.github.horovod4j.cli.program.Program;
import io.github.horovod4j.cli.spawn.Preflight;
import io.github.horovod4j.cli.spawn.StopSignal;
import io.github.horovod4j.internal.elastic.ElasticEvents;
import io.github.horovod4j.internal.elastic.ElasticServer;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.text.Words;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Sees an elastic job through. The {@link ElasticServer} says who is in the job, the {@link HostManager} where workers are
 * needed, and the {@link Crew} starts and stops them. All three are used by the one thread that calls {@link #run}.
 */
public final class ElasticJob implements ElasticEvents {
    private final ElasticOptions options;
    private final Map<String, String> variables;
    private final Console console;
    private final HostManager hostManager;
    private final Crew crew;
    private final ElasticServer server;
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private final StopSignal signal = new StopSignal();

    /** For the workers that are out of the job but have not ended: whether that was their fault. */
    private final Map<Integer, Boolean> atFault = new HashMap<>();

    private final Map<Integer, Integer> lastExitCodes = new HashMap<>();
    private List<Integer> members = List.of();
    private boolean finishing;
    private @Nullable String failure;
    private OptionalInt culprit = OptionalInt.empty();

    public ElasticJob(ElasticOptions options, Program program, Preflight spawners, SettingChoices choices, Console console)
            throws IOException {
        this.options = options;
        this.console = console;
        variables = choices.variables();
        hostManager = new HostManager(options.maxSize(), options.cooldown());
        crew = new Crew(program, spawners, console, this::post, this::ended);
        server = new ElasticServer(options.staysOnThisHost(), choices.settings(), options.limits(), this);
    }

    private void post(Runnable task) {
        tasks.add(task);
        server.wakeUp();
    }

    /** Returns the job's exit code, once every process is gone and all output is on the console. */
    public int run() {
        signal.watch(() -> {});
        Optional<Thread> discoverer = options.discovery().map(this::discover);
        try (signal;
                server) {
            offer(options.hosts());
            while (!finishing && failure == null && !signal.wasReceived()) {
                replenish();
                turn();
            }
            discoverer.ifPresent(Thread::interrupt);
            windDown();
        }
        if (failure == null) {
            return 0;
        }
        console.report(failure);
        return Math.max(1, lastExitCodes.getOrDefault(culprit.orElse(-1), 0));
    }

    private void turn() {
        server.run();
        for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
            task.run();
        }
    }

    private Thread discover(HostDiscovery discovery) {
        Thread thread = new Thread(
                () -> discovery.watch(options.hosts(), hosts -> post(() -> offer(hosts)), console::report), "discovery");
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    private void offer(HostList hosts) {
        hostManager.offer(hosts, System.nanoTime()).forEach(server::retire);
    }

    private void replenish() {
        for (HostManager.Slot slot : hostManager.fill(System.nanoTime())) {
            Host host = slot.host();
            Map<String, String> environment = new HashMap<>(variables);
            // A rank that the launcher has inherited is that of a job around this one.
            environment.put(SettingTable.JOB_RANK.name(), "");
            environment.put(SettingTable.JOB_SIZE.name(), "");
            if (!options.staysOnThisHost()) {
                environment.put(SettingTable.HOSTNAME.name(), host.name());
            }
            environment.putAll(server.invite(slot.worker(), host.name()));
            crew.start(slot.worker(), host, Math.min(host.slots(), options.maxSize()), environment);
        }
        int needed =
                members.isEmpty() ? options.limits().firstSize() : options.limits().minSize();
        if (hostManager.capacity() < needed && (options.discovery().isEmpty() || hostManager.areAllBlacklisted())) {
            server.fail("it needs " + Words.count(needed, "worker") + ", and the hosts that are left can run "
                    + hostManager.capacity() + ". See the workers' own output");
        }
    }

    private void ended(int worker, int exitCode, String how) {
        server.exited(worker);
        Boolean wasAtFault = atFault.remove(worker);
        if (finishing || failure != null || signal.wasReceived()) {
            lastExitCodes.put(worker, exitCode);
            if (exitCode != 0 && failure == null && !signal.wasReceived() && members.contains(worker)) {
                culprit = OptionalInt.of(worker);
                failure = "after training, worker " + worker + " " + how;
            }
        } else if (wasAtFault == null && exitCode == 0 && (members.isEmpty() || members.contains(worker))) {
            // As in a program that has no ElasticState. Any that still need this worker will fail.
            finished(members.isEmpty() ? List.copyOf(crew.alive()) : members);
            server.dissolve("worker " + worker + " has exited with code 0");
        } else {
            if (wasAtFault == null) {
                console.report("worker " + worker + " " + how);
            }
            hostManager.ended(worker, wasAtFault == null || wasAtFault, System.nanoTime())
                    .ifPresent(console::report);
        }
    }

    /** The server goes on running, since a worker that is stopped must tell it that it leaves. */
    private void windDown() {
        while (failure == null && !signal.wasReceived() && members.stream().anyMatch(crew.alive()::contains)) {
            crew.running().stream().filter(worker -> !members.contains(worker)).forEach(crew::stop);
            turn();
        }
        long startNanos = System.nanoTime();
        while (!crew.running().isEmpty()) {
            for (int worker : crew.running()) {
                Duration lastWords = culprit.equals(OptionalInt.of(worker))
                        ? Supervisor.LAST_WORDS_OF_ACCUSED
                        : Supervisor.LAST_WORDS;
                if (signal.wasReceived()
                        || !members.contains(worker)
                        || System.nanoTime() - startNanos > lastWords.toNanos()) {
                    crew.stop(worker);
                }
            }
            turn();
        }
    }

    @Override
    public void formed(long generation, List<Integer> workers) {
        members = workers;
        console.report(
                "generation " + generation + " has " + Words.count(workers.size(), "rank") + ": workers " + workers);
    }

    @Override
    public void committed(int worker) {
        hostManager.committed(worker);
    }

    @Override
    public void left(int worker) {
        console.report("worker " + worker + " has left.");
        atFault.put(worker, false);
        stopLater(worker);
    }

    /** A worker that has left gets a moment to clean up and end by itself. */
    private void stopLater(int worker) {
        CompletableFuture.delayedExecutor(Supervisor.LAST_WORDS_OF_ACCUSED.toNanos(), TimeUnit.NANOSECONDS, tasks::add)
                .execute(() -> crew.stop(worker));
    }

    @Override
    public void evicted(int worker, String reason) {
        console.report("worker " + worker + " is out of the job: " + Words.sentence(reason));
        atFault.put(worker, true);
        crew.stop(worker);
    }

    @Override
    public void finished(List<Integer> workers) {
        members = workers;
        finishing = true;
    }

    @Override
    public void failed(OptionalInt worker, String reason) {
        culprit = worker;
        failure = "the job has ended: " + Words.sentence(reason);
    }
}
