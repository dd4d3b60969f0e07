package io.github.horovod4j.tensor;

/**
 * Some rows of a large tensor whose other rows are zero, such as the gradient of an embedding. The call that takes
 * them checks them.
 *
 * @param indices which rows: {@code INT32} or {@code INT64}, of one dimension
 * @param rows their values, one row for each index
 */
public record SparseRows(Tensor indices, Tensor rows) {}
