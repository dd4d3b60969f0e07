package io.github.horovod4j.internal.runtime;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.kernel.Formula;
import io.github.horovod4j.internal.membership.Placement;
import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.negotiation.Collective;
import io.github.horovod4j.internal.negotiation.Signature;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/** One rank of a simulation: the production engine, and a script of calls whose right outcomes it can work out. */
final class SimulatedRank {
    /**
     * One operation of the script that all ranks share. The rank {@code odd}, if there is one, gets the shape wrong.
     */
    record Operation(int index, String name, Collective collective, int length, int root, int odd) {
        long valueOf(int rank, int element) {
            return (rank + 1L) * 1_000_003 * (index + 1) + (long) element * (rank + 7);
        }
    }

    private record Made(Operation operation, Request request, long[] values, AtomicInteger ends) {}

    final Engine engine;
    private final int rank;
    private final List<Operation> script;
    private final int[] callsByRank;
    private final Group world;
    private final List<Made> made = new ArrayList<>();
    private Request join;
    private boolean closing;

    /** Rank r makes the first {@code callsByRank[r]} calls of the script, joins, and closes. */
    SimulatedRank(
            Placement placement,
            List<Operation> script,
            int[] callsByRank,
            Settings settings,
            SimulatedNetwork network) {
        rank = placement.rank();
        this.script = script;
        this.callsByRank = callsByRank;
        engine = new Engine(placement, settings, network.transport(rank), Runnable::run, network::nowNanos);
        world = engine.world().group(Job.UNNAMED);
    }

    /** Makes the next call, unless its name is still in use. */
    void act(Random random) {
        if (made.size() < callsByRank[rank]) {
            Operation next = script.get(made.size());
            long[] values = IntStream.range(0, next.length + (next.odd == rank ? 1 : 0))
                    .mapToLong(i -> next.valueOf(rank, i))
                    .toArray();
            Signature signature = new Signature(
                    next.collective,
                    List.of(new Signature.Part(DataType.INT64, Shape.of(values.length))),
                    Formula.NONE,
                    next.root,
                    List.of(),
                    "");
            Request request = new Request(
                    world,
                    next.name,
                    signature,
                    Operands.inPlace(List.of(BufferMemory.of(values))),
                    random.nextBoolean());
            if (world.claimName(request)) {
                Made call = new Made(next, request, values, new AtomicInteger());
                request.whenDone(call.ends::incrementAndGet);
                made.add(call);
                engine.submit(request);
            }
        } else if (join == null) {
            join = new Request(
                    world,
                    Job.JOIN,
                    Signature.bare(Collective.JOIN, ""),
                    Operands.inPlace(List.of(BufferMemory.of(new long[1]))),
                    false);
            world.claimName(join);
            engine.submit(join);
        } else if (join.isDone() && !closing) {
            closing = true;
            engine.close();
        }
    }

    /** Checks that every call ended once: rightly, or with a failure of the job that names one of {@code suspects}. */
    void check(IntPredicate suspects) {
        assertThat(engine.outcome().orderly()
                        || suspects.test(engine.outcome().failure().rank()))
                .as(engine.outcome().failure().getMessage())
                .isTrue();
        assertThat(!engine.outcome().orderly() || made.size() == callsByRank[rank])
                .isTrue();
        for (Made call : made) {
            Operation operation = call.operation;
            int[] active = IntStream.range(0, callsByRank.length)
                    .filter(other -> operation.index < callsByRank[other])
                    .toArray();
            boolean mismatched = active.length > 1 && IntStream.of(active).anyMatch(other -> other == operation.odd);
            boolean rootless = operation.collective.hasRoot() && operation.index >= callsByRank[operation.root];
            Throwable failure = catchThrowable(call.request::throwIfFailed);
            assertThat(call.ends)
                    .as("how often %s ended on rank %d", operation, rank)
                    .hasValue(1);
            if (failure instanceof JobFailedException) {
                assertThat(engine.outcome().orderly()).isFalse();
                continue;
            }
            assertThat(failure != null)
                    .as("%s on rank %d ended with %s", operation, rank, failure)
                    .isEqualTo(mismatched || rootless);
            int[] sources = failure != null ? new int[] {rank} : sourcesOf(operation, active);
            long[] expected = IntStream.range(0, call.values.length)
                    .mapToLong(i -> IntStream.of(sources)
                            .mapToLong(source -> operation.valueOf(source, i))
                            .sum())
                    .toArray();
            assertThat(call.values).as("%s on rank %d", operation, rank).isEqualTo(expected);
        }
    }

    private int[] sourcesOf(Operation operation, int[] active) {
        return switch (operation.collective) {
            case BROADCAST -> new int[] {operation.root};
            case REDUCE -> rank == operation.root ? active : new int[] {rank};
            case EXCLUSIVE_SCAN ->
                IntStream.of(active).filter(other -> other < rank).toArray();
            default -> active;
        };
    }
}
