package io.github.horovod4j.internal.negotiation;

import io.github.horovod4j.internal.algorithm.Tactic;
import java.util.List;

/** Calls that run as one transfer, in the way that rank 0 has ordered. */
public record Batch<C>(List<C> calls, Tactic tactic) {}
