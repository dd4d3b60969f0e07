package io.github.horovod4j.internal.bootstrap.rendezvous;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.bootstrap.membership.Member;
import io.github.horovod4j.internal.bootstrap.membership.Roster;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import java.util.Map;
import java.util.Optional;

/**
 * What is said while a job forms. Each rank sends its {@link Registration}, and gets the {@link Roster} once all have.
 * It dials its neighbours, sends {@link Connected}, and gets the same once all have. Either end may send a
 * {@link Failure} at any time, and the rendezvous passes the first on to everyone.
 */
final class Messages {
    private Messages() {}

    /**
     * Who a rank is.
     *
     * @param member empty if it cannot listen for its peers, and is about to say why
     * @param timeoutNanos its whole start timeout, for the error
     * @param remainingNanos how much of that is left
     * @param processAgeNanos how long its process has been running
     */
    record Registration(
            int rank,
            int size,
            Optional<Member> member,
            Map<String, String> sharedSettings,
            long timeoutNanos,
            long remainingNanos,
            long processAgeNanos) {
        Registration {
            MalformedMessageException.require(
                    rank >= 0 && rank < size && size <= SettingTable.MAX_RANKS, "it gives no rank of a job");
        }
    }

    record Connected() {}

    record Failure(int rank, String message) {
        private static final int MAX_MESSAGE_CHARS = 4000;

        Failure {
            MalformedMessageException.require(rank >= 0, "a rank is negative");
        }

        Failure(JobFailedException failure) {
            this(failure.rank(), Words.shortened(Words.reason(failure), MAX_MESSAGE_CHARS));
        }
    }
}
