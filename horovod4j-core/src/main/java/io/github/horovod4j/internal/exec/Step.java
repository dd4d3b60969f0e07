package io.github.horovod4j.internal.exec;

/**
 * A range of elements passing through this rank, a packet at a time: in from some peers, out to some, or both.
 *
 * @param source and {@code target} are read and written by the primitives that copy
 * @param offset the index of the first element of the source, or of the scratch
 * @param level in Adasum's tree
 */
@SuppressWarnings("ArrayRecordComponent")
public record Step(
        Primitive primitive,
        int[] from,
        int[] to,
        long start,
        long end,
        int packetElements,
        Buffer source,
        Buffer target,
        long offset,
        int level) {

    /**
     * What a step does with each packet's worth of elements. Partials are sums so far, in a type that is wide enough.
     */
    public enum Primitive {
        /** Sends the source, and keeps it in the target if that is other memory. */
        COPY_SEND,
        /** Keeps what comes in, and sends it on. */
        RECV_COPY_SEND,
        /** Adds the input to the partials that come in, if any do, and sends those on. */
        RECV_REDUCE_SEND,
        /** Adds the input last of all, keeps the result, and sends it on. */
        RECV_REDUCE_COPY_SEND,
        /** Sends on the partials with the input added, and keeps them without. */
        SCAN,

        /** Puts the input in the scratch, added to any partials that come in. */
        LOAD_SCRATCH,
        RECV_SCRATCH,
        RECV_REDUCE_SCRATCH,
        SEND_SCRATCH,
        /** Sends the scratch with the input added. */
        REDUCE_SEND_SCRATCH,
        /** Adds what comes in and then the input to the scratch, and keeps the result. */
        RECV_REDUCE_COPY_SCRATCH,
        /** Keeps the scratch as the result, and sends that on. */
        COPY_SEND_SCRATCH,

        /** Adds to the dot product and norms of the scratch and what comes in. */
        ADASUM_MEASURE,
        /** Combines what comes in with the scratch, by the weights that have been measured. */
        ADASUM_COMBINE,

        /** Runs a user's function on a worker. */
        CUSTOM_COMBINE,
        CUSTOM_END_BLOCK
    }

    /** A plan names memory, and {@link Operands} say where it is in this run. */
    public enum Buffer {
        INPUT,
        OUTPUT,

        // Those of a user's function.
        STATUS,
        ACCUMULATED,
        OPERAND
    }
}
