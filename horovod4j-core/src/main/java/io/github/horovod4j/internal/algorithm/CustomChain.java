package io.github.horovod4j.internal.algorithm;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A user's reduction, in rank order. One piece of whole rows at a time goes up the ranks and comes back as the result.
 * A note travels with it, so that when the function throws on one rank, all learn of it and stop at the same piece.
 */
final class CustomChain {
    private static final int PIECE_BYTES = 1 << 20;
    private static final int NOTE_LENGTH = 512;

    // The note: whether the piece holds a value yet, who failed (plus one), and why, a char to an element.
    private static final int HAS_VALUE = 0;
    private static final int CULPRIT = 1;
    private static final int REASON = 2;

    private final Team team;
    private final ReduceTask task;

    private final long rowElements;
    private final long pieceElements;
    private final Tensor accumulated;
    private final Tensor own;
    private final int[] note = new int[NOTE_LENGTH];
    private @Nullable Throwable thrown;

    CustomChain(Team team, ReduceTask task) {
        this.team = team;
        this.task = task;

        Shape shape = task.shape();
        rowElements = Math.max(1, shape.elementsPerRow());
        long rows = Math.max(1, Math.min(shape.rows(), PIECE_BYTES / task.type().bytes() / rowElements));
        pieceElements = rows * rowElements;
        accumulated = scratch(task.type(), shape.withRows(rows));
        own = scratch(task.type(), shape.withRows(rows));
    }

    private static Tensor scratch(DataType type, Shape shape) {
        long bytes = shape.elementCount() * type.bytes();
        return bytes <= PIECE_BYTES
                ? Tensor.wrap(ByteBuffer.allocate((int) bytes).order(Packet.ORDER), type, shape.toArray())
                : Tensor.allocate(type, shape.toArray());
    }

    Schedule schedule() {
        Range all = Range.all(task.input());
        return Schedule.inTurn(
                all.blockCount(pieceElements),
                index -> note[CULPRIT] == 0 ? piece(all.block(index, pieceElements)) : Schedule.of());
    }

    private Schedule piece(Range piece) {
        Range within = new Range(0, piece.length());

        Memory value = Storage.of(accumulated).memory();
        Copies values = new Copies(team, value);
        Copies notes = new Copies(team, BufferMemory.of(note));
        Range wholeNote = new Range(0, NOTE_LENGTH);
        note[HAS_VALUE] = 0;
        List<Step> up = List.of(notes.receive(team.below(), wholeNote), values.receive(team.below(), within));
        List<Step> onAndBack = List.of(
                notes.send(wholeNote, team.above()),
                values.send(within, team.above()),
                notes.pass(team.above(), wholeNote, team.below()),
                values.pass(team.above(), within, team.below()));
        return Schedule.inTurn(4, phase -> switch ((int) phase) {
            case 0 -> Schedule.inTurn(up);
            case 1 -> contribute(piece);
            case 2 -> Schedule.inTurn(onAndBack);
            default -> keep(piece);
        });
    }

    private Schedule contribute(Range piece) {
        if (task.input().isVoid() || note[CULPRIT] != 0) {
            return Schedule.of();
        }
        boolean first = note[HAS_VALUE] == 0;
        note[HAS_VALUE] = 1;
        Memory target = Storage.of(first ? accumulated : own).memory();
        Step load = new Copies(team, target).take(piece.of(task.input()), new Range(0, piece.length()));
        long rows = piece.length() / rowElements;
        return first ? Schedule.of(load) : Schedule.inTurn(List.of(load, new Errand(team, () -> combine(rows))));
    }

    private void combine(long rows) {
        try {
            requireNonNull(task.function()).combine(accumulated.slice(0, rows), own.slice(0, rows));
        } catch (Throwable error) {
            thrown = error;
            note[CULPRIT] = team.rank() + 1;
            int[] reason = error.toString().chars().limit(NOTE_LENGTH - REASON).toArray();
            IntBuffer.wrap(note).put(REASON, reason);
        }
    }

    private Schedule keep(Range piece) {
        if (note[CULPRIT] == 0) {
            return Schedule.of(
                    new Copies(team, task.output()).take(Storage.of(accumulated).memory(), piece));
        }
        String reason = new String(note, REASON, NOTE_LENGTH - REASON).replace("\0", "");
        task.onThrow().threw(note[CULPRIT] - 1, reason, thrown);
        return Schedule.of();
    }
}
