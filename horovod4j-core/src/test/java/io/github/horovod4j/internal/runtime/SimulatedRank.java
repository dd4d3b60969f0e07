package io.github.horovod4j.internal.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.bootstrap.membership.Placement;
import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.negotiation.Collective;
import io.github.horovod4j.internal.negotiation.Members;
import io.github.horovod4j.internal.negotiation.Signature;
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
    private final int rank;
    private final Scenario scenario;
    private final Map<Integer, Group> groupsByScope = new TreeMap<>();
    private final Deque<Runnable> errands = new ArrayDeque<>();
    private final List<Operation> toCall = new ArrayList<>();
    private final List<SimulatedCall> calls = new ArrayList<>();
    private final List<Request> joins = new ArrayList<>();
    private int unended;
    private int epochsBegun;
    private boolean joinIsDue;
    private boolean stopped;

    SimulatedRank(int rank, Scenario scenario, Settings settings, SimulatedNetwork network) {
        this.rank = rank;
        this.scenario = scenario;
        engine = new Engine(
                Placement.of(rank, scenario.hosts()),
                settings,
                network.transport(rank),
                errands::add,
                network::nowNanos);
    }

    /** Does the caller's next thing, if it can. */
    void act(Random random) {
        if (!errands.isEmpty()) {
            errands.remove().run();
        } else if (stopped) {
            return;
        } else if (groupsByScope.isEmpty()) {
            addScopes();
        } else if (!toCall.isEmpty()) {
            call(random.nextInt(Math.min(LOOK_AHEAD, toCall.size())), random.nextBoolean());
        } else if (joinIsDue) {
            joinIsDue = false;
            groupsByScope.values().forEach(this::join);
        } else if (unended == 0 && epochsBegun < scenario.epochs().size()) {
            Scenario.Epoch epoch = scenario.epochs().get(epochsBegun++);
            epoch.operations().stream()
                    .filter(operation -> operation.callers().contains(rank))
                    .forEach(toCall::add);
            joinIsDue = epoch.joins();
        } else if (unended == 0) {
            close();
        }
    }

    private void addScopes() {
        groupsByScope.put(Scope.WORLD, engine.world().group(Job.UNNAMED));
        for (int number = 1; number < scenario.scopes().size(); number++) {
            int[] members = scenario.scopes().get(number).stream()
                    .mapToInt(Integer::intValue)
                    .toArray();
            Scope scope = new Scope(number, number, new Members(members), engine.context());
            scope.ownGroup().ifPresent(group -> {
                groupsByScope.put(scope.number(), group);
                engine.attach(group);
            });
        }
    }

    /** Makes a call, unless one of its name has to be made or to end first. Messages need not wait for an end. */
    private void call(int position, boolean urgent) {
        Operation next = toCall.get(position);
        boolean isMessage = next.scope() == Operation.MESSAGE;
        if (toCall.subList(0, position).stream().anyMatch(next::sharesNameWith)
                || (!isMessage
                        && calls.stream()
                                .anyMatch(call -> !call.request.isDone() && next.sharesNameWith(call.operation)))) {
            return;
        }
        Group group = isMessage
                ? engine.world().pairWith(next.members().get(1 - next.members().indexOf(rank)))
                : groupsByScope.get(next.scope());
        SimulatedCall call = new SimulatedCall(toCall.remove(position), rank, group, urgent);
        calls.add(call);
        submit(call.request);
    }

    private void join(Group group) {
        Operands operands = Operands.inPlace(List.of(BufferMemory.of(new long[1])));
        Request join = new Request(group, Job.JOIN, Signature.bare(Collective.JOIN, ""), operands, false);
        joins.add(join);
        submit(join);
    }

    private void submit(Request request) {
        if (!request.group().claimName(request)) {
            throw new AssertionError("The name of an ended call is still taken: " + request.name());
        }
        unended++;
        request.whenDone(() -> unended--);
        engine.submit(request);
    }

    void close() {
        stopped = true;
        engine.close();
    }

    void abort() {
        stopped = true;
        engine.abort(Failures.aborted(rank, new IllegalStateException("simulated")));
    }

    /** Checks every call, and that a failure of the job names one of the {@code suspects}. */
    void check(IntPredicate suspects) {
        Engine.Outcome outcome = engine.outcome();
        boolean crashed = outcome == null;
        JobFailedException failure = crashed || outcome.orderly() ? null : outcome.failure();
        if (failure != null
                && (!suspects.test(failure.rank()) || failure.getMessage().contains("inside horovod4j"))) {
            throw new AssertionError("rank " + rank + " names the wrong cause: " + failure.getMessage(), failure);
        }
        calls.stream().filter(call -> !crashed || call.request.isDone()).forEach(call -> call.check(failure));
        if (!crashed) {
            assertThat(unended)
                    .as("the calls and joins of rank %d that never ended", rank)
                    .isZero();
        }
        if (!crashed && failure == null) {
            joins.forEach(Request::throwIfFailed);
            // A second end wakes nobody, but it is counted.
            assertThat(engine.endedCalls())
                    .as("the ends on rank %d", rank)
                    .isEqualTo(engine.context().tally().started);
        }
    }
}
