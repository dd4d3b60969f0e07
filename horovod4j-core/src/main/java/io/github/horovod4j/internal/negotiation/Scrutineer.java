package io.github.horovod4j.internal.negotiation;

import static io.github.horovod4j.internal.transport.wire.MalformedMessageException.require;

import io.github.horovod4j.internal.kernel.Formula;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Refuses what decodes but that no sound rank would have said, so that the fault is laid at the sender's door and all
 * that comes after can trust a vote.
 */
final class Scrutineer {
    private final Tree tree;
    private final Payloads payloads;
    private final Tree.Run everyone;

    Scrutineer(Tree tree, Payloads payloads) {
        this.tree = tree;
        this.payloads = payloads;
        everyone = new Tree.Run(0, tree.size());
    }

    /** Takes the kind of entry that a neighbour has sent. */
    Bulletin.Entry from(int peer, Bulletin.Entry entry) {
        boolean entitled = switch (entry) {
            case VOTE, JOINED -> peer != tree.parent();
            case VERDICT, ALL_JOINED -> peer == tree.parent();
            case ORDER -> peer == tree.orderer();
        };
        require(entitled, "it speaks out of its place in the tree");
        return entry;
    }

    Electorate.Joiner checked(Electorate.Joiner joiner) {
        require(joiner.rank() < tree.size(), "a rank has joined that does not exist");
        return joiner;
    }

    Vote checkedVerdict(Vote verdict) {
        return checked(verdict, everyone);
    }

    Vote checked(Vote vote, Tree.Run voters) {
        BitSet joined = vote.turnout.joined();
        require(
                joined.isEmpty() || (voters.holds(joined) && joined.cardinality() < voters.length()),
                "a vote has other ranks join than it speaks for");
        if (vote.dissent != null) {
            require(vote.dissent.isAmong(voters) && !vote.inline, "a mismatch is not between its voters");
            return vote;
        }
        Signature signature = vote.topic().signature();
        require(isCallable(signature), "a vote is for a call that cannot be made");
        require(hasItsExtents(vote, voters), "a vote's sizes do not fit its call");
        int root = signature.root();
        boolean gives = signature.collective().reduces() || (voters.holds(root) && !joined.get(root));
        require(payloads.isSound(vote, gives), "a vote's data does not fit its call");
        return vote;
    }

    /** Checks a verdict against this rank's own call, which only a rank that has joined may lack. */
    void checkAnswers(Vote verdict, @Nullable Call own, boolean joined) {
        require(
                own == null ? joined : !verdict.turnout.joined().get(tree.rank()),
                "a verdict is wrong about whether this rank takes part");
        if (verdict.dissent == null) {
            require(
                    own == null
                            ? verdict.turnout.joined().get(tree.rank())
                            : verdict.topic().equals(own.topic()) && repeats(verdict, own.extent()),
                    "a verdict is not on the call that this rank made");
        }
    }

    static void checkBatch(List<? extends Call> batch) {
        require(!batch.isEmpty(), "an order is empty");
        Signature first = batch.get(0).signature();
        for (int i = 1; i < batch.size(); i++) {
            require(first.isFusable() && first.fusesWith(batch.get(i).signature()), "an order mixes its calls");
        }
    }

    private static boolean repeats(Vote verdict, @Nullable Extent own) {
        return own == null
                || verdict.turnout.extents().stream()
                        .anyMatch(extent -> extent.rank() == own.rank()
                                && Arrays.equals(extent.offered(), own.offered())
                                && Arrays.equals(extent.room(), own.room()));
    }

    private boolean isCallable(Signature signature) {
        Collective collective = signature.collective();
        Formula formula = signature.formula();
        boolean averages = formula.op() == ReduceOp.AVERAGE;
        boolean callable = collective != Collective.JOIN
                && signature.root() < tree.size()
                && (collective != Collective.EXCLUSIVE_SCAN || (formula.isElementwise() && !averages))
                && (signature.splits().isEmpty() || signature.splits().size() == tree.size());
        for (int i = 0; i < signature.parts().size(); i++) {
            DataType type = signature.parts().get(i).type();
            callable &= (type != DataType.BOOL || !(averages || formula.isScaled()))
                    && (formula.op() != ReduceOp.ADASUM || type.isFloatingPoint());
        }
        return callable;
    }

    /** In a ragged collective each working voter gives its sizes, in rank order. */
    private boolean hasItsExtents(Vote vote, Tree.Run voters) {
        Signature signature = vote.topic().signature();
        List<Extent> extents = vote.turnout.extents();
        boolean ragged = signature.collective().isRagged();
        if (extents.isEmpty()) {
            return !ragged || signature.parts().isEmpty();
        }
        BitSet joined = vote.turnout.joined();
        int rank = voters.speaker() - 1;
        for (Extent extent : extents) {
            rank = joined.nextClearBit(rank + 1);
            if (extent.rank() != rank || !fits(extent, signature)) {
                return false;
            }
        }
        return ragged && extents.size() == voters.length() - joined.cardinality();
    }

    private boolean fits(Extent extent, Signature signature) {
        int parts = signature.parts().size();
        boolean deals = signature.collective() != Collective.SCATTER || extent.rank() == signature.root();
        int offers = !signature.collective().dealsRows() ? parts : deals ? tree.size() : 0;
        for (long rows : extent.offered()) {
            if (rows < 0 || rows > Long.MAX_VALUE / tree.size()) {
                return false;
            }
        }
        return extent.offered().length == offers && (extent.room().length == 0 || extent.room().length == parts);
    }
}
