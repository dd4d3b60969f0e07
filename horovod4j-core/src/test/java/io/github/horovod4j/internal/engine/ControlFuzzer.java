package io.github.horovod4j.internal.engine;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.fuzz.FuzzInput;
import io.github.horovod4j.internal.health.JobFailure;
import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * Feeds control packets to a production engine. The input picks the engine's position in its job, and then a series of
 * events: a packet from some rank, a call of its own, or the passing of time.
 */
public final class ControlFuzzer {
    private record Position(int rank, int size) {}

    /** Rank 0 and another of the root group, with and without ranks beneath; a leaf; and a rank between two. */
    private static final List<Position> POSITIONS = List.of(
            new Position(0, 2),
            new Position(1, 3),
            new Position(0, 16),
            new Position(2, 17),
            new Position(1, 9),
            new Position(1, 80));

    /** Events below this are packets, from the rank of that number. */
    private static final int FIRST_CALL = 0x80;

    private static final int PAUSE = 0xf0;
    private static final long PAUSE_NANOS = Duration.ofSeconds(1).toNanos();

    private ControlFuzzer() {}

    public static boolean run(FuzzInput input) {
        Position position = POSITIONS.get(input.choice() % POSITIONS.size());
        StagedRank rank = new StagedRank(position.rank, position.size);
        BitSet senders = new BitSet();
        while (input.hasMore() && rank.engine.end() == null) {
            int event = input.choice();
            if (event < FIRST_CALL) {
                senders.set(event % position.size);
                rank.transport.bring(event % position.size, input.chunk());
            } else if (event < PAUSE) {
                rank.call((event - FIRST_CALL) % StagedRank.CALLS);
            }
            rank.settle(event < PAUSE ? 0 : PAUSE_NANOS);
        }
        JobFailure end = rank.engine.end();
        return end == null || !isRefusal(end.exception(), senders, position);
    }

    /** Sound messages can end a job too: they may tell of a failure, or add up to a deadlock. */
    private static boolean isRefusal(JobFailedException failure, BitSet senders, Position position) {
        boolean malformed = failure.getCause() instanceof MalformedMessageException;
        boolean named = malformed
                ? failure.rank() != position.rank && senders.get(failure.rank())
                : failure.getCause() == null && failure.rank() >= 0 && failure.rank() < position.size;
        if (!named) {
            throw new IllegalStateException(failure.getMessage(), failure.getCause());
        }
        return malformed;
    }

    /** Records what each position hears in real jobs: of each call, of mismatches, of joins, and of a deadlock. */
    public static List<byte[]> samples() {
        List<byte[]> samples = new ArrayList<>();
        for (Position position : POSITIONS) {
            for (int call = 1; call < StagedRank.CALLS; call += position.size > 20 ? 5 : 1) {
                int usual = call;
                Recording plain = new Recording(position);
                samples.add(plain.calls(rank -> usual).calls(rank -> usual).close());
                int idle = call % 2 == 0 ? position.rank : position.size - 1;
                Recording joined = new Recording(position).calls(rank -> rank == idle ? StagedRank.JOIN : usual);
                samples.add(joined.calls(rank -> StagedRank.JOIN).close());
            }
            samples.add(new Recording(position).calls(rank -> 1 + rank % 3 * 2).close());
            samples.add(
                    new Recording(position).calls(rank -> 1 + rank % 2).pause(8).close());
        }
        return samples;
    }

    /** A whole job of staged ranks, and the input that repeats what one of them went through. */
    private static final class Recording {
        private final Position position;
        private final List<StagedRank> ranks;
        private final FuzzInput.Builder input = new FuzzInput.Builder();

        Recording(Position position) {
            this.position = position;
            ranks = IntStream.range(0, position.size)
                    .mapToObj(rank -> new StagedRank(rank, position.size))
                    .toList();
            input.choice(POSITIONS.indexOf(position));
        }

        Recording calls(IntUnaryOperator callOfRank) {
            input.choice(FIRST_CALL + callOfRank.applyAsInt(position.rank));
            for (int rank = 0; rank < position.size; rank++) {
                ranks.get(rank).call(callOfRank.applyAsInt(rank));
            }
            return settle(0);
        }

        Recording pause(int times) {
            for (int i = 0; i < times; i++) {
                input.choice(PAUSE);
                settle(PAUSE_NANOS);
            }
            return this;
        }

        byte[] close() {
            ranks.forEach(rank -> rank.engine.close());
            return settle(0).input.build();
        }

        private Recording settle(long nanos) {
            ranks.forEach(rank -> rank.settle(nanos));
            for (boolean carried = true; carried; ) {
                carried = false;
                for (int route = 0; route < position.size * position.size; route++) {
                    carried |= carry(route / position.size, route % position.size);
                }
            }
            return this;
        }

        private boolean carry(int from, int to) {
            byte[] packet = ranks.get(from).transport.takeFor(to);
            if (packet != null) {
                if (to == position.rank) {
                    input.choice(from).chunk(packet);
                }
                ranks.get(to).transport.bring(from, packet);
                ranks.get(to).settle(0);
            }
            return packet != null;
        }
    }
}
