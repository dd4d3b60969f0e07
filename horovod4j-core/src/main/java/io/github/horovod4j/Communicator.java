package io.github.horovod4j;

import io.github.horovod4j.internal.runtime.Group;
import io.github.horovod4j.internal.runtime.Job;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Reduction;
import io.github.horovod4j.tensor.Tensor;

/**
 * A group of ranks that make calls together. Ranks and roots count within the group.
 *
 * <p><b>Names.</b> Calls with the same name pair up across ranks, so ranks may make them in any order and from any
 * thread. A name can be used again once its call has ended. The short forms and {@link #barrier} have no name and pair
 * up by order, so only one thread at a time may be in one.
 *
 * <p><b>Results</b> have the same bits on every rank.
 *
 * <p><b>Errors.</b> If ranks disagree on the operation, type or shape, or one passes a bad argument, the call throws
 * {@link OperationFailedException} on all of them, tensors are untouched, and the job goes on. If a rank is lost or
 * aborts, every call throws {@link JobFailedException}. A blocking call returns or throws only once the library has let
 * go of the tensor, so interrupting one aborts the job.
 */
public abstract sealed class Communicator permits Horovod {
    private final Group group;
    private final Calls calls;

    Communicator(Job job, Group group) {
        this.group = group;
        calls = new Calls(job, group);
    }

    /** Returns this rank's number, from 0. */
    public final int rank() {
        return group.rank();
    }

    /** Returns the number of ranks. */
    public final int size() {
        return group.size();
    }

    /** Combines all ranks' tensors element by element, in place, and returns {@code tensor}. */
    public final Tensor allreduce(String name, Tensor tensor, Reduction reduction) {
        return calls.allreduce(calls.named(name), tensor, reduction, Calls.Mode.BLOCKING)
                .await();
    }

    /** Starts {@link #allreduce(String, Tensor, Reduction)}. Tensors that are ready together travel together. */
    public final Handle<Tensor> allreduceAsync(String name, Tensor tensor, Reduction reduction) {
        return calls.allreduce(calls.named(name), tensor, reduction, Calls.Mode.ASYNC);
    }

    /** Overwrites {@code tensor} with the root's, and returns it. */
    public final Tensor broadcast(String name, Tensor tensor, int root) {
        return calls.broadcast(calls.named(name), tensor, root, Calls.Mode.BLOCKING)
                .await();
    }

    /** Starts {@link #broadcast(String, Tensor, int)}. */
    public final Handle<Tensor> broadcastAsync(String name, Tensor tensor, int root) {
        return calls.broadcast(calls.named(name), tensor, root, Calls.Mode.ASYNC);
    }

    /** Returns once every rank has called it. It does not wait for operations that are still pending. */
    public final void barrier() {
        calls.barrier();
    }

    /** Replaces {@code values} with their average over all ranks, and returns the array. */
    public final float[] allreduce(float[] values) {
        return allreduce(values, ReduceOp.AVERAGE);
    }

    /** Replaces {@code values} with their average over all ranks, and returns the array. */
    public final double[] allreduce(double[] values) {
        return allreduce(values, ReduceOp.AVERAGE);
    }

    /** Returns the average of all ranks' values. */
    public final double allreduce(double value) {
        return allreduce(value, ReduceOp.AVERAGE);
    }

    /** Combines all ranks' arrays in place, and returns the array. */
    public final float[] allreduce(float[] values, Reduction reduction) {
        allreduceUnnamed(Tensor.wrap(present(values)), reduction);
        return values;
    }

    /** Combines all ranks' arrays in place, and returns the array. */
    public final double[] allreduce(double[] values, Reduction reduction) {
        allreduceUnnamed(Tensor.wrap(present(values)), reduction);
        return values;
    }

    /** Combines all ranks' arrays in place, and returns the array. */
    public final int[] allreduce(int[] values, Reduction reduction) {
        allreduceUnnamed(Tensor.wrap(present(values)), reduction);
        return values;
    }

    /** Combines all ranks' arrays in place, and returns the array. */
    public final long[] allreduce(long[] values, Reduction reduction) {
        allreduceUnnamed(Tensor.wrap(present(values)), reduction);
        return values;
    }

    /** Returns all ranks' values, combined. */
    public final double allreduce(double value, Reduction reduction) {
        return allreduce(new double[] {value}, reduction)[0];
    }

    /** Returns all ranks' values, combined. */
    public final long allreduce(long value, Reduction reduction) {
        return allreduce(new long[] {value}, reduction)[0];
    }

    /** Overwrites {@code values} with the root's, and returns the array. */
    public final float[] broadcast(float[] values, int root) {
        broadcastUnnamed(Tensor.wrap(present(values)), root);
        return values;
    }

    /** Overwrites {@code values} with the root's, and returns the array. */
    public final double[] broadcast(double[] values, int root) {
        broadcastUnnamed(Tensor.wrap(present(values)), root);
        return values;
    }

    /** Overwrites {@code values} with the root's, and returns the array. */
    public final int[] broadcast(int[] values, int root) {
        broadcastUnnamed(Tensor.wrap(present(values)), root);
        return values;
    }

    /** Overwrites {@code values} with the root's, and returns the array. */
    public final long[] broadcast(long[] values, int root) {
        broadcastUnnamed(Tensor.wrap(present(values)), root);
        return values;
    }

    /** Overwrites {@code values} with the root's, and returns the array. */
    public final byte[] broadcast(byte[] values, int root) {
        broadcastUnnamed(Tensor.wrap(present(values)), root);
        return values;
    }

    /** Returns the root's value. */
    public final double broadcast(double value, int root) {
        return broadcast(new double[] {value}, root)[0];
    }

    /** Returns the root's value. */
    public final long broadcast(long value, int root) {
        return broadcast(new long[] {value}, root)[0];
    }

    private void allreduceUnnamed(Tensor tensor, Reduction reduction) {
        calls.allreduce(Job.UNNAMED, tensor, reduction, Calls.Mode.BLOCKING).await();
    }

    private void broadcastUnnamed(Tensor tensor, int root) {
        calls.broadcast(Job.UNNAMED, tensor, root, Calls.Mode.BLOCKING).await();
    }

    private <T> T present(T array) {
        return calls.present(Job.UNNAMED, array, "array");
    }
}
