/*
 * Times MPI_Allreduce the way a C program would call it: in place, one call per tensor.
 * Each argument is a line of workloads.txt. Allreduce.java follows the same method.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TENSORS = 4096, BATCHES = 9 };
static const double WARM_UP_SECONDS = 0.1, BATCH_SECONDS = 0.02;

static int rank, size, tensor_count, lengths[MAX_TENSORS];
static float *tensors[MAX_TENSORS];

/* Returns the slowest rank's seconds for one repetition. */
static double time_batch(int repetitions) {
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = -MPI_Wtime();
    for (int i = 0; i < repetitions; i++)
        for (int t = 0; t < tensor_count; t++)
            MPI_Allreduce(MPI_IN_PLACE, tensors[t], lengths[t], MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    seconds += MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds / repetitions;
}

static void check_sums(void) {
    for (int t = 0; t < tensor_count; t++)
        for (int i = 0; i < lengths[t]; i++) tensors[t][i] = (float) (i % 1000 + rank);
    time_batch(1);
    for (int t = 0; t < tensor_count; t++)
        for (int i = 0; i < lengths[t]; i++)
            if (tensors[t][i] != (float) (i % 1000 * size + size * (size - 1) / 2)) {
                fprintf(stderr, "rank %d: wrong sum in tensor %d at %d\n", rank, t, i);
                MPI_Abort(MPI_COMM_WORLD, 1);
            }
}

static int ascending(const void *a, const void *b) {
    return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

static void measure(char *workload) {
    const char *name = strtok(workload, " ");
    int copies, length;
    tensor_count = 0;
    for (char *item; (item = strtok(NULL, " ")) && sscanf(item, "%d*%d", &copies, &length) == 2;)
        for (; copies > 0 && tensor_count < MAX_TENSORS; copies--) {
            lengths[tensor_count] = length;
            tensors[tensor_count++] = malloc(length * sizeof(float));
        }
    check_sums();
    int repetitions = 1;
    for (double spent = 0; spent < WARM_UP_SECONDS;) {
        double seconds = time_batch(repetitions);
        spent += seconds * repetitions;
        repetitions = 1 + (int) (BATCH_SECONDS / seconds);
    }
    double seconds[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) seconds[batch] = time_batch(repetitions);
    check_sums();
    qsort(seconds, BATCHES, sizeof *seconds, ascending);
    if (rank == 0) printf("result %s %.3f\n", name, seconds[BATCHES / 2] * 1e6);
    for (int t = 0; t < tensor_count; t++) free(tensors[t]);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 1; i < argc; i++) measure(argv[i]);
    return MPI_Finalize();
}
