package io.github.horovod4j;

import io.github.horovod4j.codec.Codec;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.join.JoinHooks;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Ends a join by giving the ranks that missed steps the models of those that took them. */
final class CatchUp {
    private static final String NAME = "join hooks";

    /** A model, by the job's ranks that train it and its id among theirs. */
    private record Key(List<Integer> jobRanks, String id) {}

    /** What one rank says of one model. */
    private record Report(Key key, long stepCount, boolean isReachable) {}

    private final Horovod hvd;
    private final Map<Key, JoinHooks.Progress> own = new HashMap<>();

    /** Holds on to this rank's models, which the program may not use again, while it waits for the others. */
    CatchUp(Horovod hvd) {
        this.hvd = hvd;
        collect(hvd, "job", IntStream.range(0, hvd.size()));
        List<ProcessSet> sets = hvd.processSets();
        for (int place = 0; place < sets.size(); place++) {
            // Two sets may have the same ranks, but each has the same place in every rank's list.
            if (sets.get(place).isMember()) {
                collect(
                        sets.get(place),
                        "set " + place,
                        IntStream.of(sets.get(place).ranks()));
            }
        }
    }

    private void collect(Communicator communicator, String label, IntStream jobRanks) {
        List<Integer> members = jobRanks.boxed().toList();
        communicator
                .joinHooks
                .takeProgress()
                .forEach(model -> own.put(new Key(members, label + " " + model.id()), model));
    }

    /** Every rank of the job makes this call, and none has joined. */
    void run() {
        List<Report> reports = own.entrySet().stream()
                .map(each -> new Report(
                        each.getKey(),
                        each.getValue().stepCount(),
                        each.getValue().broadcastFrom().isPresent()))
                .toList();

        // The same order on every rank, so that the broadcasts of overlapping sets cannot wait for each other.
        Map<Key, Map<Integer, Report>> byModel = new LinkedHashMap<>();
        List<List<Report>> byRank = hvd.allgatherObject(NAME, reports, new ReportsCodec());
        for (int rank = 0; rank < byRank.size(); rank++) {
            for (Report report : byRank.get(rank)) {
                byModel.computeIfAbsent(report.key, first -> new TreeMap<>()).put(rank, report);
            }
        }
        byModel.forEach((key, byHolder) -> rootOf(key, byHolder).ifPresent(root -> broadcast(key, root)));
    }

    /** A rank that had no data may never have made the model. It joins again, so the others can do without it. */
    private void broadcast(Key key, int root) {
        Optional.ofNullable(own.get(key))
                .flatMap(JoinHooks.Progress::broadcastFrom)
                .ifPresent(broadcastFrom -> broadcastFrom.accept(root));
        hvd.calls.job().join();
    }

    /** Returns the member that has taken most steps, unless all that hold the model have taken as many. */
    private static OptionalInt rootOf(Key key, Map<Integer, Report> byJobRank) {
        if (byJobRank.values().stream().map(Report::stepCount).distinct().count() == 1) {
            return OptionalInt.empty();
        }
        byJobRank.forEach((rank, report) -> {
            if (!report.isReachable) {
                throw new OperationFailedException(
                        rank,
                        "Some ranks have missed steps of a model, and cannot catch up: rank " + rank + " has closed or "
                                + "dropped its optimizer or trainer. Keep it on every rank until join() has returned.",
                        null);
            }
        });
        int furthest = Collections.max(
                        byJobRank.entrySet(), Map.Entry.comparingByValue(Comparator.comparingLong(Report::stepCount)))
                .getKey();
        return OptionalInt.of(key.jobRanks.indexOf(furthest));
    }

    private static final class ReportsCodec implements Codec<List<Report>> {
        @Override
        public byte[] encode(List<Report> reports) throws IOException {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            DataOutputStream out = new DataOutputStream(bytes);
            for (Report report : reports) {
                out.writeInt(report.key.jobRanks.size());
                for (int rank : report.key.jobRanks) {
                    out.writeInt(rank);
                }
                out.writeUTF(report.key.id);
                out.writeLong(report.stepCount);
                out.writeBoolean(report.isReachable);
            }
            return bytes.toByteArray();
        }

        @Override
        public List<Report> decode(byte[] bytes) throws IOException {
            DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
            List<Report> reports = new ArrayList<>();
            while (in.available() > 0) {
                List<Integer> jobRanks = new ArrayList<>();
                for (int left = in.readInt(); left > 0; left--) {
                    jobRanks.add(in.readInt());
                }
                reports.add(new Report(new Key(jobRanks, in.readUTF()), in.readLong(), in.readBoolean()));
            }
            return reports;
        }
    }
}
