package io.github.horovod4j.internal.transport.wire;

import io.github.horovod4j.error.JobFailedException;

/** Bytes that no rank of this release would have sent. */
public final class MalformedMessageException extends IllegalArgumentException {
    private static final long serialVersionUID = 1L;

    public MalformedMessageException(String why) {
        super("malformed message: " + why);
    }

    /** Refuses the message that is being read, unless it is {@code sound}. */
    public static void require(boolean sound, String otherwise) {
        if (!sound) {
            throw new MalformedMessageException(otherwise);
        }
    }

    /** Returns the failure of the job in which {@code rank} sent the message. */
    public JobFailedException sentBy(int rank) {
        return new JobFailedException(
                rank,
                "rank " + rank + " sent a " + getMessage()
                        + ". Run the same build of horovod4j on every rank, and check that rank's host and link.",
                this);
    }
}
