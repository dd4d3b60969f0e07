package io.github.horovod4j.internal.trace;

import io.github.horovod4j.diagnostics.Statistics;
import io.github.horovod4j.error.HorovodException;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.op.Arrivals;
import io.github.horovod4j.internal.op.Ranks;
import io.github.horovod4j.internal.op.Span;
import io.github.horovod4j.internal.text.Words;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Keeps the record of a rank's calls. The engine feeds it, and any thread may ask for statistics. */
public final class Recorder {
    private final Counters counters;
    private final FlightRecorder flight = new FlightRecorder();
    private Observer observer = Observer.NONE;

    public Recorder(int size) {
        counters = new Counters(size);
    }

    /** Sets the observer, before the engine first runs. */
    public void reportTo(Observer newObserver) {
        observer = newObserver;
    }

    public void decided(Span span, Arrivals arrivals, Ranks ranks, long nowNanos) {
        span.agreed(nowNanos);
        span.lastRank = ranks.jobRank(arrivals.lastRank());
        counters.late(span.lastRank, nowNanos - arrivals.firstNanos());
        if (observer.wantsArrivals()) {
            span.arrivals = arrivals.arrivals().stream()
                    .map(arrival -> new Arrivals.Arrival(ranks.jobRank(arrival.rank()), arrival.nanos()))
                    .toList();
        }
    }

    public void transferred(long nanos) {
        counters.transferred(nanos);
    }

    public void ended(Span span, long tensorBytes, @Nullable HorovodException failure, long nowNanos) {
        span.ended(failure == null ? null : Words.reason(failure), nowNanos);
        counters.ended(span, tensorBytes);
        flight.add(span);
        observer.ended(span);
    }

    /** The job has failed, and the {@code pending} calls with it. */
    public void failed(JobFailedException failure, List<Span> pending, long nowNanos) {
        observer.failed(failure, flight.describe(pending, nowNanos));
        pending.forEach(span -> ended(span, 0, failure, nowNanos));
    }

    public void tuned(String logRow) {
        observer.tuned(logRow);
    }

    public void tick(long nowNanos) {
        observer.tick(nowNanos);
    }

    public Statistics statistics(long pendingCalls) {
        return counters.snapshot(pendingCalls);
    }
}
