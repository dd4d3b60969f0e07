package io.github.horovod4j.internal.plan;

import java.util.function.Consumer;

/** The ways to carry out a collective. {@link Selection} chooses among them. */
enum Algorithm {
    NOTHING(plan -> {}),
    RING(Ring::allreduce),
    HIERARCHICAL(Ring::hierarchicalAllreduce),
    RING_REDUCE_SCATTER(Ring::reduceScatter),
    RING_ALLGATHER(Ring::allgather),
    DIRECT(Direct::allreduce),
    PAIRWISE(Direct::alltoall),
    DOUBLING(Hypercube::doubling),
    HALVING(Hypercube::halving),
    CHAIN(Chain::reduce),
    CHAIN_SCAN(Chain::exclusiveScan),
    CHAIN_BROADCAST(Chain::broadcast),
    CHAIN_CUSTOM(Chain::reduceByFunction),
    TREE_BROADCAST(BinomialTree::broadcast),
    ADASUM(BinomialTree::adasum);

    @SuppressWarnings("ImmutableEnumChecker") // They are static methods.
    private final Consumer<PlanBuilder> steps;

    Algorithm(Consumer<PlanBuilder> steps) {
        this.steps = steps;
    }

    void addSteps(PlanBuilder plan) {
        steps.accept(plan);
    }
}
