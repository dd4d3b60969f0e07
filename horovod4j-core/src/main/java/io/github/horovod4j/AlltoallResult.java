package io.github.horovod4j;

import io.github.horovod4j.tensor.Tensor;

/**
 * What one rank gets from an alltoall. Both parts are the caller's own.
 *
 * @param tensor the rows from rank 0, then those from rank 1, and so on
 * @param receivedSplits how many rows came from each rank
 */
@SuppressWarnings("ArrayRecordComponent")
public record AlltoallResult(Tensor tensor, long[] receivedSplits) {}
