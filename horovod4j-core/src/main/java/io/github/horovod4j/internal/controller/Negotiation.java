package io.github.horovod4j.internal.controller;

import io.github.horovod4j.internal.op.Arrivals;
import io.github.horovod4j.internal.op.Operation;
import io.github.horovod4j.internal.op.Participants;
import io.github.horovod4j.internal.op.Request;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The requests for one operation, as they reach this rank. A sender that has joined makes none. It is used again. */
final class Negotiation implements Arrivals {
    private final Senders senders;

    /** By sender. Only those that have {@link #arrived} count. */
    private final MergedRequest[] requests;

    /** One bit for each sender. */
    private long arrived;

    /** Once this rank's subtree is complete: the sender whose request has become that of the whole subtree. Else -1. */
    private int mergedInto;

    private int round;
    private long firstNanos;
    private int lastRank;

    /** This rank's own request, once it has been made. */
    @Nullable
    Request own;

    /** The negotiation of the next call with this name, if any rank has got that far. */
    @Nullable
    Negotiation next;

    /** On the oldest of a name: by sender, a later one that it has reached, to save a walk from the start. */
    @Nullable
    Map<Integer, Negotiation> latestBySender;

    Negotiation(Senders senders, Operation any) {
        this.senders = senders;
        requests = new MergedRequest[senders.size()];
        Arrays.setAll(requests, sender -> new MergedRequest(any));
    }

    Negotiation open(int newRound, long nowNanos) {
        round = newRound;
        firstNanos = nowNanos;
        arrived = 0;
        mergedInto = -1;
        return this;
    }

    boolean hasRequestOf(int sender) {
        return (arrived & 1L << sender) != 0;
    }

    /** Returns a sender's request, to be filled in before it has {@link #arrived}. */
    MergedRequest requestOf(int sender) {
        return requests[sender == senders.ownSubtree ? mergedInto : sender];
    }

    void arrived(int sender, long nowNanos) {
        // What is read in the same step as this rank's own request was there before it.
        boolean wasWaiting = hasRequestOf(Senders.SELF) && requests[Senders.SELF].arrivedNanos == nowNanos;
        lastRank = wasWaiting ? lastRank : requests[sender].lastRank;
        arrived |= 1L << sender;
        requests[sender].arrivedNanos = nowNanos;
    }

    /** Returns the request of this rank's subtree at the one moment when that becomes complete, and else null. */
    @Nullable
    MergedRequest mergeOwnSubtree(Eager eager) {
        if (mergedInto >= 0 || !isComplete(Senders.SELF, senders.firstOfRootGroup)) {
            return null;
        }
        mergedInto = Long.numberOfTrailingZeros(arrived);
        MergedRequest merged = merge(Senders.SELF, senders.firstOfRootGroup, eager);
        if (senders.ownSubtree >= 0) {
            arrived |= 1L << senders.ownSubtree;
        }
        return merged;
    }

    /** In the root group, returns the request of all ranks once that is complete, and else null. */
    @Nullable
    MergedRequest mergeAll(Eager eager) {
        return isComplete(senders.firstOfRootGroup, senders.size())
                ? merge(senders.firstOfRootGroup, senders.size(), eager)
                : null;
    }

    /** Tells whether some of these senders' requests have arrived, and none is awaited. */
    private boolean isComplete(int from, int to) {
        long these = (1L << to) - (1L << from);
        return (arrived & these) != 0 && (senders.working(round) & these & ~arrived) == 0;
    }

    /** Merges the requests of adjoining subtrees into the first. In rank order, so that timing changes no bit. */
    private MergedRequest merge(int from, int to, Eager eager) {
        int first = from + Long.numberOfTrailingZeros(arrived >>> from);
        MergedRequest merged = requestOf(first);
        boolean agree = true;
        for (int sender = first; sender < to; sender++) {
            if (hasRequestOf(sender)) {
                agree &= requestOf(sender).mismatch == null
                        && requestOf(sender).operation.equals(merged.operation);
                merged.isEager &= agree && requestOf(sender).isEager;
            }
        }
        merged.mismatch = agree ? null : mismatchAmong(first, to);
        merged.lastRank = lastRank;
        if (!merged.isEager) {
            eager.drop(merged);
        }
        for (int sender = from; sender < to; sender++) {
            if (!hasRequestOf(sender)) {
                merged.participants = merged.participants.and(
                        new Participants(senders.subtree(sender).ranks(), List.of()));
            } else if (sender != first) {
                merged.add(requestOf(sender), eager);
            }
        }
        return merged;
    }

    private Mismatch mismatchAmong(int from, int to) {
        Mismatch mismatch = new Mismatch();
        IntStream.range(from, to)
                .filter(this::hasRequestOf)
                .forEach(sender -> mismatch.addAll(requestOf(sender).calls(senders.subtree(sender))));
        return mismatch;
    }

    /** Returns when waiting starts to count as a stall, which is once the most patient sender's time is up. */
    long dueNanos() {
        long patienceNanos = 0;
        for (int sender = 0; sender < requests.length; sender++) {
            patienceNanos =
                    hasRequestOf(sender) ? Math.max(patienceNanos, requestOf(sender).patienceNanos) : patienceNanos;
        }
        return firstNanos + patienceNanos;
    }

    Wait asWait() {
        return new Wait(
                requestOf(Long.numberOfTrailingZeros(arrived)).operation.name(),
                own != null,
                dueNanos(),
                senders.subtrees(sender -> !hasRequestOf(sender) && senders.roundOf(sender) <= round));
    }

    /** Takes note of the decision, which may have been reached further up. */
    Arrivals endedBy(MergedRequest decision) {
        lastRank = decision.lastRank;
        return this;
    }

    @Override
    public long firstNanos() {
        return firstNanos;
    }

    @Override
    public int lastRank() {
        return lastRank;
    }

    @Override
    public List<Arrival> arrivals() {
        return IntStream.range(0, requests.length)
                .filter(sender -> hasRequestOf(sender) && sender != senders.ownSubtree)
                .mapToObj(sender -> new Arrival(senders.subtree(sender).root(), requests[sender].arrivedNanos))
                .toList();
    }
}
