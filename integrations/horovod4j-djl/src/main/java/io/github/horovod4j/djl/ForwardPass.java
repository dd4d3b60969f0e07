package io.github.horovod4j.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.nn.Block;
import io.github.horovod4j.Communicator;
import java.util.Optional;
import java.util.SortedMap;

/** Runs the forward pass of a training step on this rank's share, so that it is a part of one process's pass. */
final class ForwardPass {
    private static final System.Logger LOG = System.getLogger("io.github.horovod4j");

    /** Calls a block on some data and their labels. */
    interface Call {
        NDList on(Block block, NDList data, NDList labels);
    }

    private final Communicator communicator;
    private final Replica replica;
    private final StandIns standIns;
    private final boolean hasLocalBatchNorm;
    private boolean hasSamples;
    private boolean hasWarned;

    ForwardPass(Communicator communicator, Replica replica) {
        this.communicator = communicator;
        this.replica = replica;
        standIns = new StandIns(communicator, replica, () -> hasSamples);
        hasLocalBatchNorm = replica.hasLocalBatchNorm();
    }

    NDList run(PassWeights.Pass pass, boolean syncBatchNorm, NDList data, NDList labels, Call call) {
        NDList outputs = outputsOf(pass, syncBatchNorm, data, labels, call);
        return pass.sampleCount() > 0 ? outputs : Rows.map(outputs, ForwardPass::detached);
    }

    private NDList outputsOf(PassWeights.Pass pass, boolean syncBatchNorm, NDList data, NDList labels, Call call) {
        boolean hasPeers = communicator.size() > 1;
        boolean syncs = hasPeers && syncBatchNorm && !standIns.isEmpty();
        if (syncs && !pass.isOnAllRanks()) {
            throw new IllegalStateException("Rank " + communicator.rank() + " makes more passes in this step than "
                    + "another, but batch normalisation needs all ranks in each. Give the other an empty batch, or "
                    + "call setSyncBatchNorm(false).");
        }
        boolean cannotCut = syncs && Collector.ofThisThread().isEmpty();
        if (cannotCut && !hasWarned) {
            hasWarned = true;
            LOG.log(
                    System.Logger.Level.WARNING,
                    "Every rank computes the whole batch, since batch normalisation cannot call other ranks under the "
                            + "engine's gradient collector. Use trainer.newGradientCollector() to share the work.");
        }
        boolean normalisesAlone = hasLocalBatchNorm || (!syncs && !standIns.isEmpty());
        if (cannotCut || (hasPeers && normalisesAlone && pass.hasTinyShare() && pass.isOnAllRanks())) {
            Optional<NDList> outputs = onWholeBatch(data, labels, call);
            if (outputs.isPresent()) {
                return outputs.get();
            } else if (cannotCut) {
                throw new IllegalStateException("Batch normalisation cannot span shares of different shapes under the "
                        + "engine's gradient collector. Use trainer.newGradientCollector().");
            }
        }
        hasSamples = Rows.count(data) > 0;
        return Rows.forward(
                data,
                labels,
                (rows, rowLabels) -> syncs
                        ? standIns.run(block -> call.on(block, rows, rowLabels))
                        : call.on(replica.root(), rows, rowLabels));
    }

    /** Every rank runs all samples, and keeps the outputs of its own. */
    private Optional<NDList> onWholeBatch(NDList data, NDList labels, Call call) {
        NDList own = new NDList(data).addAll(labels);
        SortedMap<Integer, NDList> shares =
                Rows.allgather(communicator, "batch", own, data.head().getManager());
        // Not the copy, since the data may come from another model, which needs their gradient.
        shares.replace(communicator.rank(), own);
        long from = shares.headMap(communicator.rank()).values().stream()
                .mapToLong(Rows::count)
                .sum();
        return Rows.concat(shares.values()).map(whole -> {
            NDList outputs = call.on(replica.root(), whole.subNDList(0, data.size()), whole.subNDList(data.size()));
            return Rows.slice(outputs, from, from + Rows.count(data), Rows.count(whole));
        });
    }

    /** A backward pass can begin at such an output, and reaches no weight. It is no leaf, so it may be changed. */
    private static NDArray detached(NDArray output) {
        if (!Collector.needsGradient(output)) {
            return output;
        }
        NDArray leaf = output.stopGradient();
        leaf.setRequiresGradient(true);
        return Collector.changeable(leaf);
    }
}
