package io.github.horovod4j.internal.elastic;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.text.Words;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides who is in an elastic job. It holds no thread, socket or clock.
 *
 * <p>A generation is intact until a member leaves it, for whatever reason. The next forms only when each of the others
 * has left it too or has been evicted, and an evicted worker is never taken back. So the job cannot split.
 */
final class Generations {
    private static final int MAX_FRUITLESS_FAILURES = 3;

    /** Higher, since losses may be bad luck. But a program that crashes at one step must not be tried for ever. */
    private static final int MAX_FRUITLESS_LOSSES = 10;

    /** The way to the workers. */
    interface Post {
        void send(int worker, Ruling ruling);

        /** Returns the port of a new rendezvous, which replaces the last. */
        int openRendezvous(long generation);
    }

    private final ElasticLimits limits;
    private final Post post;
    private final ElasticEvents events;

    /** The oldest first. */
    private final Map<Integer, WorkerStatus> enrolled = new LinkedHashMap<>();

    /** The last generation by rank, with those that have gone since. */
    private List<WorkerStatus> members = List.of();

    private long generation;
    private boolean intact;
    private boolean changeAsked;
    private long waitingSinceNanos;
    private @Nullable Report firstComplaint;
    private boolean memberLost;
    private int fruitlessFailures;
    private int fruitlessLosses;
    private long newestCommit = Assignment.NO_COMMIT;
    private long commitAtForming = Assignment.NO_COMMIT;
    private boolean over;

    Generations(ElasticLimits limits, Post post, ElasticEvents events, long nowNanos) {
        this.limits = limits;
        this.post = post;
        this.events = events;
        waitingSinceNanos = nowNanos;
    }

    void expect(int worker, String host, long nowNanos) {
        enrolled.put(worker, new WorkerStatus(worker, host, nowNanos));
    }

    /** Has a worker leave as soon as that loses nothing. */
    void retire(int worker) {
        Optional.ofNullable(enrolled.get(worker)).ifPresent(known -> known.retiring = true);
    }

    void lost(int worker, long nowNanos) {
        WorkerStatus gone = enrolled.get(worker);
        if (gone != null) {
            memberLost |= members.contains(gone);
            remove(gone, nowNanos);
        }
    }

    private void remove(WorkerStatus worker, long nowNanos) {
        enrolled.remove(worker.worker);
        breakAround(worker, nowNanos);
    }

    void received(Report report, long nowNanos) {
        WorkerStatus from = enrolled.get(report.worker());
        if (from == null || over) {
            post.send(report.worker(), Ruling.of(Ruling.Kind.DISMISSED, "the job has no place for it"));
            return;
        }
        from.heardNanos = nowNanos;
        noteCommit(from, report.commit());
        switch (report.kind()) {
            case HEARTBEAT -> post.send(from.worker, Ruling.of(Ruling.Kind.HEARTBEAT));
            case READY -> {
                from.stage = WorkerStatus.Stage.WAITING;
                if (intact && members.contains(from) && !report.cause().isEmpty()) {
                    firstComplaint = report;
                }
                breakAround(from, nowNanos);
            }
            case RETURNED -> from.stage = WorkerStatus.Stage.RETURNED;
            case LEFT -> release(from, "it was told to stop", nowNanos);
            case FAILED -> fail(OptionalInt.of(from.worker), "worker " + from.worker + " threw " + report.cause());
        }
    }

    private void noteCommit(WorkerStatus holder, long commit) {
        if (commit > holder.commit && commit > commitAtForming) {
            fruitlessFailures = 0;
            fruitlessLosses = 0;
            events.committed(holder.worker);
        }
        holder.commit = commit;
        newestCommit = Math.max(newestCommit, commit);
    }

    private void breakAround(WorkerStatus leaver, long nowNanos) {
        if (intact && !over && members.contains(leaver)) {
            intact = false;
            waitingSinceNanos = nowNanos;
            tellThoseTraining(Ruling.Kind.CANCELLED);
        }
    }

    /** Checks the deadlines, and does what the events so far call for. */
    void advance(long nowNanos) {
        if (over) {
            return;
        }
        Map<WorkerStatus, String> overdue = new LinkedHashMap<>();
        for (WorkerStatus worker : enrolled.values()) {
            overdue(worker, nowNanos).ifPresent(reason -> overdue.put(worker, reason));
        }
        overdue.forEach((worker, reason) -> evict(worker, reason, nowNanos));
        if (intact && members.stream().allMatch(member -> member.stage == WorkerStatus.Stage.RETURNED)) {
            finish();
            return;
        }
        releaseRetirees(nowNanos);
        if (intact) {
            askForChangeIfNeeded(nowNanos);
        } else if (at(WorkerStatus.Stage.TRAINING).findAny().isEmpty()) {
            judgeComplaint(nowNanos);
            countLoss();
            formIfPossible(nowNanos);
        }
    }

    private Optional<String> overdue(WorkerStatus worker, long nowNanos) {
        long patienceNanos = limits.patience().toNanos();
        String limit = " within " + SettingTable.ELASTIC_TIMEOUT.name() + ", " + Words.seconds(patienceNanos);
        if (worker.stage == WorkerStatus.Stage.STARTING) {
            return nowNanos - worker.heardNanos > patienceNanos
                    ? Optional.of("it did not call Horovod.init()" + limit)
                    : Optional.empty();
        }
        if (nowNanos - worker.heardNanos > limits.silence().toNanos()) {
            return Optional.of(
                    "it has been silent for " + Words.seconds(limits.silence().toNanos()));
        }
        return !intact && worker.stage == WorkerStatus.Stage.TRAINING && nowNanos - waitingSinceNanos > patienceNanos
                ? Optional.of("it did not come to the reset" + limit)
                : Optional.empty();
    }

    /** Returns the workers that may go. If all that hold state are to, the one with the newest stays to pass it on. */
    private List<WorkerStatus> retirees() {
        Optional<WorkerStatus> keeper = enrolled.values().stream()
                .filter(WorkerStatus::holdsState)
                .max(Comparator.comparing((WorkerStatus worker) -> !worker.retiring)
                        .thenComparing(worker -> worker.commit));
        return enrolled.values().stream()
                .filter(worker -> worker.retiring && !keeper.equals(Optional.of(worker)))
                .toList();
    }

    private void releaseRetirees(long nowNanos) {
        // Until all have left a broken generation, it is not known who holds what.
        boolean settled = !intact && at(WorkerStatus.Stage.TRAINING).findAny().isEmpty();
        for (WorkerStatus retiree : retirees()) {
            if (settled || !members.contains(retiree)) {
                release(retiree, "its slot is no longer on offer", nowNanos);
            }
        }
    }

    private void askForChangeIfNeeded(long nowNanos) {
        boolean newcomersWait = at(WorkerStatus.Stage.WAITING).findAny().isPresent() && !isGathering(nowNanos);
        if (!changeAsked && (newcomersWait || !retirees().isEmpty())) {
            changeAsked = true;
            tellThoseTraining(Ruling.Kind.CHANGE);
        }
    }

    private boolean isGathering(long nowNanos) {
        return at(WorkerStatus.Stage.STARTING)
                .anyMatch(worker ->
                        nowNanos - worker.heardNanos < limits.gathering().toNanos());
    }

    /** A generation that failed though all its members live on would fail again, unless something is done. */
    private void judgeComplaint(long nowNanos) {
        Report complaint = firstComplaint;
        firstComplaint = null;
        if (complaint == null || !members.stream().allMatch(member -> enrolled.containsKey(member.worker))) {
            return;
        }
        if (complaint.suspect() != Report.NOBODY && complaint.suspect() < members.size()) {
            WorkerStatus suspect = members.get(complaint.suspect());
            WorkerStatus accuser = requireNonNull(enrolled.get(complaint.worker()));
            // A newcomer that cannot reach the others would accuse them one after another.
            evict(suspect.holdsState() && !accuser.holdsState() ? accuser : suspect, complaint.cause(), nowNanos);
        } else if (++fruitlessFailures == MAX_FRUITLESS_FAILURES) {
            fail(
                    OptionalInt.empty(),
                    "it has failed " + fruitlessFailures + " times with no commit between, last because "
                            + complaint.cause());
        }
    }

    private void countLoss() {
        if (memberLost && ++fruitlessLosses == MAX_FRUITLESS_LOSSES) {
            fail(
                    OptionalInt.empty(),
                    "it has lost workers " + fruitlessLosses
                            + " times with no new commit between. See their own output");
        }
        memberLost = false;
    }

    private void formIfPossible(long nowNanos) {
        List<WorkerStatus> free =
                enrolled.values().stream().filter(WorkerStatus::isFree).toList();
        int needed = generation == 0 ? limits.firstSize() : limits.minSize();
        if (over) {
            return;
        }
        if (generation > limits.maxResets() && !free.isEmpty()) {
            fail(OptionalInt.empty(), "it needs one more reset than the " + limits.maxResets() + " of --reset-limit");
        } else if (free.size() >= needed && (generation > 0 || !isGathering(nowNanos))) {
            form(free);
        } else if (free.size() < needed
                && nowNanos - waitingSinceNanos > limits.patience().toNanos()) {
            fail(
                    OptionalInt.empty(),
                    "it needs " + Words.count(needed, "worker") + ", and after "
                            + Words.seconds(limits.patience().toNanos()) + " has " + free.size()
                            + ". Add hosts, or raise --elastic-timeout");
        }
    }

    /** Older workers get lower ranks, but those of a host stay together. */
    private void form(List<WorkerStatus> free) {
        Map<String, List<WorkerStatus>> byHost = free.stream()
                .collect(Collectors.groupingBy(worker -> worker.host, LinkedHashMap::new, Collectors.toList()));
        members = byHost.values().stream().flatMap(List::stream).toList();
        int port = post.openRendezvous(++generation);
        intact = true;
        changeAsked = false;
        commitAtForming = newestCommit;
        for (int rank = 0; rank < members.size(); rank++) {
            members.get(rank).stage = WorkerStatus.Stage.TRAINING;
            Assignment assignment = new Assignment(generation, rank, members.size(), port, newestCommit);
            post.send(members.get(rank).worker, new Ruling(Ruling.Kind.ASSIGNED, assignment, 0, ""));
        }
        events.formed(generation, members.stream().map(member -> member.worker).toList());
    }

    private void release(WorkerStatus worker, String reason, long nowNanos) {
        post.send(worker.worker, Ruling.of(Ruling.Kind.DISMISSED, reason));
        remove(worker, nowNanos);
        events.left(worker.worker);
    }

    private void evict(WorkerStatus worker, String reason, long nowNanos) {
        post.send(worker.worker, Ruling.of(Ruling.Kind.DISMISSED, reason));
        if (worker.stage == WorkerStatus.Stage.TRAINING) {
            // Its replacement could not start before now.
            waitingSinceNanos = nowNanos;
        }
        lost(worker.worker, nowNanos);
        events.evicted(worker.worker, reason);
    }

    private void finish() {
        over = true;
        for (WorkerStatus worker : enrolled.values()) {
            post.send(
                    worker.worker,
                    members.contains(worker)
                            ? Ruling.of(Ruling.Kind.FINISHED)
                            : Ruling.of(Ruling.Kind.DISMISSED, "training has ended"));
        }
        events.finished(members.stream().map(member -> member.worker).toList());
    }

    void fail(OptionalInt culprit, String reason) {
        if (!over) {
            int rank = culprit.isPresent() ? members.indexOf(enrolled.get(culprit.getAsInt())) : 0;
            end(new Ruling(Ruling.Kind.FAILED, null, Math.max(0, rank), reason));
            events.failed(culprit, reason);
        }
    }

    void dissolve(String reason) {
        end(Ruling.of(Ruling.Kind.FAILED, reason));
    }

    private void end(Ruling ruling) {
        over = true;
        enrolled.keySet().forEach(worker -> post.send(worker, ruling));
    }

    private void tellThoseTraining(Ruling.Kind kind) {
        at(WorkerStatus.Stage.TRAINING).forEach(worker -> post.send(worker.worker, Ruling.of(kind)));
    }

    private Stream<WorkerStatus> at(WorkerStatus.Stage stage) {
        return enrolled.values().stream().filter(worker -> worker.stage == stage);
    }
}
