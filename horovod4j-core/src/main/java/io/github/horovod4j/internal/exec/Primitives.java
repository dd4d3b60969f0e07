package io.github.horovod4j.internal.exec;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.kernel.Geometry;
import io.github.horovod4j.internal.kernel.Reducer;
import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Packet;
import java.util.ArrayList;
import java.util.List;

/** Carries out a step on one packet's worth of elements, straight from the incoming packets into the outgoing ones. */
final class Primitives {
    private final boolean canonicalNan;
    private final List<Geometry> geometries = new ArrayList<>();
    private Packet scratch = Packet.onHeap(0);
    private int scratchBytes;

    /** @param canonicalNan whether results must not depend on the order of their operands even if those are NaN */
    Primitives(boolean canonicalNan) {
        this.canonicalNan = canonicalNan;
    }

    void begin(Task task) {
        Reducer reducer = task.operands().reducer();
        scratch(0, reducer == null ? 0 : task.plan().scratchElements() * reducer.partialBytes());
        geometries.clear();
    }

    int scratchBytes() {
        return scratchBytes;
    }

    /** Takes one packet for each of the step's peers, and returns how many bytes it has put in each of {@code out}. */
    int apply(Step step, Operands operands, Packet[] in, long index, int count, Packet[] out) {
        return switch (step.primitive()) {
            case COPY_SEND -> copySend(step, operands, index, count, out);
            case RECV_COPY_SEND -> recvCopySend(in[0], operands.memory(step.target()), index, count, out);
            case RECV_REDUCE_SEND -> reduce(in, operands, index, count, out[0]);
            case RECV_REDUCE_COPY_SEND -> recvReduceCopySend(in, operands, index, count, out);
            case SCAN -> scan(in, operands, index, count, out);
            default -> applyToScratch(step, operands, in, index, count, out);
        };
    }

    private int copySend(Step step, Operands operands, long index, int count, Packet[] out) {
        Memory source = operands.memory(step.source());
        Memory target = operands.memory(step.target());
        for (Packet packet : out) {
            packet.lendOrFill(source, index - step.offset(), count);
        }
        if (!source.equals(target) && !source.isVoid() && !target.isVoid()) {
            copy(source, index - step.offset(), target, index, count);
        }
        return count * target.carrier().bytes();
    }

    private void copy(Memory source, long sourceIndex, Memory target, long index, int count) {
        if (target instanceof BufferMemory buffer) {
            source.read(sourceIndex, buffer, (int) index, count);
        } else if (source instanceof BufferMemory buffer) {
            target.write(index, buffer, (int) sourceIndex, count);
        } else {
            Packet staging = scratch(0, count * target.carrier().bytes());
            staging.fill(source, sourceIndex, count);
            staging.copyTo(target, index, count);
        }
    }

    private static int recvCopySend(Packet in, Memory target, long index, int count, Packet[] out) {
        int bytes = count * target.carrier().bytes();
        in.copyTo(target, index, count);
        for (Packet packet : out) {
            if (!packet.lend(target, index, count)) {
                packet.fill(in, bytes);
            }
        }
        return bytes;
    }

    private static int reduce(Packet[] in, Operands operands, long index, int count, Packet partials) {
        Reducer reducer = requireNonNull(operands.reducer());
        if (in.length == 0) {
            reducer.begin(operands.input(), index, partials, count);
        } else {
            reducer.extend(in, operands.input(), index, partials, count);
        }
        return count * reducer.partialBytes();
    }

    private int recvReduceCopySend(Packet[] in, Operands operands, long index, int count, Packet[] out) {
        Memory output = operands.output();
        requireNonNull(operands.reducer())
                .conclude(in, operands.input(), output, index, out.length == 0 ? null : out[0], count, canonicalNan);
        int bytes = count * output.carrier().bytes();
        for (int i = 1; i < out.length; i++) {
            // The first packet holds the result only if it could not borrow it.
            if (output.isVoid()) {
                out[i].fill(out[0], bytes);
            } else {
                out[i].lendOrFill(output, index, count);
            }
        }
        return bytes;
    }

    private int scan(Packet[] in, Operands operands, long index, int count, Packet[] out) {
        Reducer reducer = requireNonNull(operands.reducer());
        int bytes = count * reducer.partialBytes();
        if (out.length > 0 && in.length > 0) {
            reduce(in, operands, index, count, out[0]);
        } else if (out.length > 0) {
            // Not straight into the packet, which might borrow the very elements that are overwritten next.
            Packet staging = scratch(0, bytes);
            out[0].fill(staging, reduce(in, operands, index, count, staging));
        }
        if (in.length > 0) {
            reducer.finish(in[0], count, operands.output(), index);
        } else {
            reducer.fillWithIdentity(operands.output(), index, count);
        }
        return bytes;
    }

    /** What these send is never lent: the result may come before the tensor has left. */
    private int applyToScratch(Step step, Operands operands, Packet[] in, long index, int count, Packet[] out) {
        Reducer reducer = requireNonNull(operands.reducer());
        Memory output = operands.output();
        int bytes = count * reducer.partialBytes();
        Packet held = scratch((int) (index - step.offset()) * reducer.partialBytes(), bytes);
        switch (step.primitive()) {
            case LOAD_SCRATCH -> reduce(in, operands, index, count, held);
            case RECV_SCRATCH -> held.fill(in[0], bytes);
            case RECV_REDUCE_SCRATCH -> reducer.merge(held, in[0], count);
            case SEND_SCRATCH -> out[0].fill(held, bytes);
            case REDUCE_SEND_SCRATCH -> reducer.extend(held, operands.input(), index, out[0], count);
            case RECV_REDUCE_COPY_SCRATCH -> {
                reducer.merge(held, in[0], count);
                reducer.conclude(new Packet[] {held}, operands.input(), output, index, null, count, canonicalNan);
            }
            case COPY_SEND_SCRATCH -> {
                reducer.finish(held, count, output, index);
                for (Packet packet : out) {
                    reducer.finish(held, count, packet.view(output.carrier()), packet.firstIndex(output.carrier()));
                }
                return count * output.carrier().bytes();
            }
            case ADASUM_MEASURE -> reducer.measure(held, in[0], count, geometryOf(step.level()));
            case ADASUM_COMBINE -> reducer.blend(held, in[0], count, geometryOf(step.level()));
            default -> throw new IllegalArgumentException(step.primitive() + " moves no packets");
        }
        return bytes;
    }

    private Geometry geometryOf(int level) {
        while (geometries.size() <= level) {
            geometries.add(new Geometry());
        }
        return geometries.get(level);
    }

    /** Growing loses what the scratch holds, so {@link #begin} makes room for all that a plan keeps there. */
    private Packet scratch(int offsetBytes, int lengthBytes) {
        if (offsetBytes + lengthBytes > scratchBytes) {
            scratchBytes = Math.max(offsetBytes + lengthBytes, 2 * scratchBytes);
            scratch = Packet.onHeap(scratchBytes);
        }
        return scratch.moveTo(offsetBytes, lengthBytes);
    }
}
