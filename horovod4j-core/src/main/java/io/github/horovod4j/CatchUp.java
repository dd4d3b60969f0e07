package io.github.horovod4j;

import io.github.horovod4j.codec.Codec;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.join.JoinHooks;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Ends a join by giving the ranks that missed steps the models of those that took them. */
final class CatchUp {
    private static final String NAME = "join hooks";

    /** What one rank says of one model. */
    private record Report(int jobRank, int rankInSet, long stepCount, boolean isReachable) {}

    private final Horovod hvd;
    private final Map<String, JoinHooks.Progress> own = new HashMap<>();
    private final WireWriter reports = new WireWriter();

    /** Holds on to this rank's models, which the program may not use again, while it waits for the others. */
    CatchUp(Horovod hvd) {
        this.hvd = hvd;
        collect(hvd, "job");
        List<ProcessSet> sets = hvd.processSets();
        for (int place = 0; place < sets.size(); place++) {
            // Each set has the same place in every rank's list. Those that one split made share it, but no rank.
            if (sets.get(place).isMember()) {
                collect(
                        sets.get(place),
                        "set " + place + " from " + sets.get(place).ranks()[0]);
            }
        }
    }

    private void collect(Communicator communicator, String label) {
        for (JoinHooks.Progress model : communicator.joinHooks.takeProgress()) {
            String key = label + " " + model.id();
            own.put(key, model);
            reports.text(key).number(communicator.rank()).number(model.stepCount());
            reports.flag(model.broadcastFrom().isPresent());
        }
    }

    /** Every rank of the job makes this call, and none has joined. */
    void run() {
        // The same order on every rank, so that the broadcasts of overlapping sets cannot wait for each other.
        Map<String, List<Report>> byModel = new LinkedHashMap<>();
        List<byte[]> byRank = hvd.allgatherObject(NAME, reports.toArray(), Codec.bytes());
        for (int rank = 0; rank < byRank.size(); rank++) {
            for (WireReader in = new WireReader(ByteBuffer.wrap(byRank.get(rank))); in.hasMore(); ) {
                byModel.computeIfAbsent(in.text(), first -> new ArrayList<>())
                        .add(new Report(rank, in.number(hvd.size()), in.number(), in.flag()));
            }
        }
        byModel.forEach((key, holders) -> {
            if (holders.stream().anyMatch(report -> report.stepCount != holders.get(0).stepCount)) {
                broadcast(key, holders);
            }
        });
    }

    private void broadcast(String key, List<Report> holders) {
        for (Report report : holders) {
            if (!report.isReachable) {
                throw new OperationFailedException(
                        report.jobRank,
                        "Some ranks have missed steps of a model, and cannot catch up: rank " + report.jobRank
                                + " has closed or dropped its optimizer or trainer. Keep it on every rank until join() "
                                + "has returned.",
                        null);
            }
        }
        int furthest = Collections.max(holders, Comparator.comparingLong(Report::stepCount)).rankInSet;
        Optional.ofNullable(own.get(key))
                .flatMap(JoinHooks.Progress::broadcastFrom)
                .ifPresent(broadcastFrom -> broadcastFrom.accept(furthest));
        // A rank that had no data may never have made the model. It joins again, so the others can do without it.
        hvd.calls.job().join();
    }
}
