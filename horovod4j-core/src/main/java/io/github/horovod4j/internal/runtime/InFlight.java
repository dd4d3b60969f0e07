package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.negotiation.Collective;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The calls that the engine has taken and that have not ended, for the thread at the wheel. They are linked through
 * themselves: a collector has to track each long-lived object that points to a new one, and here only one does.
 */
final class InFlight {
    private @Nullable Request newest;

    void add(Request request) {
        request.older = newest;
        if (newest != null) {
            newest.newer = request;
        }
        newest = request;
    }

    /** Does nothing for a call that is not here. */
    void remove(Request request) {
        if (request.older != null) {
            request.older.newer = request.newer;
        }
        if (request.newer != null) {
            request.newer.older = request.older;
        } else if (request.equals(newest)) {
            newest = request.older;
        }
        request.older = null;
        request.newer = null;
    }

    void failAll(JobFailedException cause) {
        for (Request request = newest; request != null; request = newest) {
            remove(request);
            request.endUnlessDone(cause);
        }
    }

    /** Lets go of what a group that has been removed leaves behind, which is refusals that no peer ever matched. */
    void forget(Group group) {
        all().filter(request -> request.group().equals(group)).forEach(this::remove);
    }

    /** Returns the calls that somebody may be waiting for, the oldest first. A refusal only tells the other ranks. */
    Stream<Request> accepted() {
        return all().filter(request -> request.signature().collective() != Collective.REFUSED);
    }

    private Stream<Request> all() {
        List<Request> calls = new ArrayList<>();
        for (Request request = newest; request != null; request = request.older) {
            calls.add(request);
        }
        Collections.reverse(calls);
        return calls.stream();
    }
}
