package io.github.horovod4j.internal.op;

import java.util.List;

/** Requests that all ranks have made, and that run as one, in the way that rank 0 has chosen. */
public record Response(List<Request> requests, AlgorithmOptions options) {
    /** Returns the first request, with which all the others fuse. */
    public Request first() {
        return requests.get(0);
    }
}
