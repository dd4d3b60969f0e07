package io.github.horovod4j.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.bootstrap.membership.Placement;
import io.github.horovod4j.internal.health.JobFailure;
import io.github.horovod4j.internal.op.Collective;
import io.github.horovod4j.internal.op.Ranks;
import io.github.horovod4j.internal.op.Request;
import io.github.horovod4j.internal.settings.Settings;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.IntPredicate;

/** One rank of a simulation: the production engine, and a caller that works through the scenario. */
final class SimulatedRank {
    /** How far ahead of its turn a call may be made. */
    private static final int LOOK_AHEAD = 3;

    final Engine engine;
    final SimulatedThreads threads;
    private final int rank;
    private final Scenario scenario;
    private final Map<Integer, Pipeline> pipelinesBySet = new TreeMap<>();
    private final Deque<Runnable> workerTasks = new ArrayDeque<>();
    private final List<ScriptedCall> toCall = new ArrayList<>();
    private final List<SimulatedCall> calls = new ArrayList<>();
    private final List<Request> joins = new ArrayList<>();
    private final List<Request> submitted = new ArrayList<>();
    private int unended;
    private int epochsBegun;
    private boolean joinIsDue;
    private boolean stopped;

    SimulatedRank(int rank, Scenario scenario, Settings settings, SimulatedNetwork network, Random random) {
        this.rank = rank;
        this.scenario = scenario;
        SteppedTransport transport = network.transport(rank);
        engine = new Engine(
                Placement.of(rank, scenario.hosts()), settings, transport, workerTasks::add, network::nowNanos);
        // As with a coordinator that is pinned, or with MPI.
        threads = new SimulatedThreads(engine, transport, random.nextInt(5) > 0);
    }

    /** Does the caller's next thing, if it can. */
    void act(Random random) {
        if (!workerTasks.isEmpty()) {
            workerTasks.remove().run();
            threads.driver.runNow();
        } else if (stopped) {
            return;
        } else if (pipelinesBySet.isEmpty()) {
            addProcessSets();
        } else if (!toCall.isEmpty()) {
            call(random.nextInt(Math.min(LOOK_AHEAD, toCall.size())), random);
        } else if (joinIsDue) {
            joinIsDue = false;
            pipelinesBySet.values().forEach(this::join);
        } else if (unended == 0 && epochsBegun < scenario.epochs().size()) {
            Scenario.Epoch epoch = scenario.epochs().get(epochsBegun++);
            epoch.operations().stream()
                    .filter(operation -> operation.callers().contains(rank))
                    .forEach(toCall::add);
            joinIsDue = epoch.joins();
        } else if (unended == 0 && willDeadlock() && engine.end() == null) {
            Pipeline pipeline = pipelinesBySet.get(scenario.processSets().size() - 1);
            String name = scenario.victims().contains(rank) ? "teh end" : "the end";
            submit(pipeline, pipeline.newRequest(name, Collective.BARRIER, ""), true);
        } else if (unended == 0) {
            close();
        } else {
            // Nothing is left but to wait, which the search for a deadlock must know.
            submitted.stream().filter(request -> !request.isDone()).findFirst().ifPresent(engine.callers::waitFor);
        }
    }

    private boolean willDeadlock() {
        return scenario.fault() == Scenario.Fault.DEADLOCK
                && !scenario.victims().isEmpty()
                && scenario.processSets().get(scenario.processSets().size() - 1).contains(rank);
    }

    private void addProcessSets() {
        pipelinesBySet.put(ProcessSetState.WORLD, engine.world.pipeline(Job.UNNAMED));
        for (int number = 1; number < scenario.processSets().size(); number++) {
            int[] members = scenario.processSets().get(number).stream()
                    .mapToInt(Integer::intValue)
                    .toArray();
            ProcessSetState processSet = new ProcessSetState(number, number, new Ranks(members), engine.context);
            processSet.ownPipeline().ifPresent(pipeline -> {
                pipelinesBySet.put(processSet.id(), pipeline);
                engine.attach(pipeline);
                threads.driver.runNow();
            });
        }
    }

    /** Makes a call, unless one of its name has to be made or to end first. Messages need not wait for an end. */
    private void call(int position, Random random) {
        ScriptedCall next = toCall.get(position);
        boolean isMessage = next.processSet() == ScriptedCall.MESSAGE;
        if (toCall.subList(0, position).stream().anyMatch(next::sharesNameWith)
                || (!isMessage
                        && calls.stream()
                                .anyMatch(call -> !call.request.isDone() && next.sharesNameWith(call.operation)))) {
            return;
        }
        Pipeline pipeline = isMessage
                ? engine.world.pairWith(next.members().get(1 - next.members().indexOf(rank)))
                : pipelinesBySet.get(next.processSet());
        SimulatedCall call = new SimulatedCall(toCall.remove(position), rank, pipeline, random.nextBoolean());
        calls.add(call);
        submit(pipeline, call.request, call.request.isBlocking || random.nextBoolean());
    }

    private void join(Pipeline pipeline) {
        Request join = Job.joinOf(pipeline);
        joins.add(join);
        submit(pipeline, join, true);
    }

    private void submit(Pipeline pipeline, Request request, boolean isAwaited) {
        if (!pipeline.lockName(request)) {
            throw new AssertionError("The name of an ended call is still taken: " + request.name());
        }
        unended++;
        submitted.add(request);
        request.whenDone(() -> unended--);
        engine.submit(request);
        if (!request.isBlocking) {
            threads.driver.runSoon();
        }
        if (isAwaited) {
            threads.await(request);
        }
    }

    void close() {
        stopped = true;
        engine.close();
        threads.driver.runNow();
    }

    void abort() {
        stopped = true;
        engine.abort(new IllegalStateException("simulated"));
        threads.driver.runNow();
    }

    /** Checks every call, and that a failure of the job names one of the {@code suspects}. */
    void check(IntPredicate suspects) {
        JobFailure end = engine.end();
        boolean crashed = end == null;
        JobFailedException failure = crashed || end.kind() == JobFailure.Kind.CLOSED ? null : end.exception();
        if (willDeadlock()) {
            assertThat(failure).as("the end of rank %d", rank).hasMessageStartingWith("Deadlock");
        } else if (failure != null && scenario.fault() != Scenario.Fault.DEADLOCK) {
            assertThat(failure).as("the end of rank %d", rank).hasMessageNotContaining("Deadlock");
        }
        if (failure != null
                && (!suspects.test(failure.rank()) || failure.getMessage().contains("inside horovod4j"))) {
            throw new AssertionError("rank " + rank + " names the wrong cause: " + failure.getMessage(), failure);
        }
        calls.stream()
                .filter(call -> !crashed || call.request.isDone())
                .forEach(call -> call.check(call.isRefusalLeftPending() ? end.exception() : failure));
        if (!crashed) {
            assertThat(unended)
                    .as("the calls and joins of rank %d that never ended", rank)
                    .isZero();
        }
        if (!crashed && failure == null) {
            joins.forEach(Request::throwIfFailed);
            // A second end wakes nobody, but it is counted.
            assertThat(engine.context.requests().count())
                    .as("the requests less the ends on rank %d", rank)
                    .isEqualTo(calls.stream()
                            .filter(SimulatedCall::isRefusalLeftPending)
                            .count());
        }
    }
}
