package io.github.horovod4j.internal.transport.tcp;

import io.github.horovod4j.internal.transport.shm.SharedSegment;
import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What the higher rank of a pair says when it dials. The lower responds with one flag: whether it mapped the segment.
 * From a lower rank, it is a request to be dialled.
 *
 * @param target the rank that was dialled, since every rank of the job could prove the secret
 * @param offer the shared memory on offer
 */
record Hello(long jobId, int rank, int target, int lane, Optional<SharedSegment.Handle> offer) {
    Hello {
        MalformedMessageException.require(rank >= 0 && lane >= 0, "a rank or a lane is negative");
    }

    SharedSegment.@Nullable Handle segment() {
        return offer.orElse(null);
    }
}
