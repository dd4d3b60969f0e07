package io.github.horovod4j.internal.bootstrap.membership;

import io.github.horovod4j.error.JobFailedException;
import java.net.InetAddress;
import java.util.List;
import java.util.stream.IntStream;

/**
 * All the ranks of one job on the TCP back end.
 *
 * @param jobId tells this job's connections from those of an earlier one with the same secret
 * @param members by rank
 */
public record Roster(long jobId, List<Member> members) {
    /** Returns the failure of a job that has lost a rank before all were connected. */
    public static JobFailedException lostAtStart(int rank, String reason) {
        return new JobFailedException(
                rank,
                "rank " + rank + " was lost while the job was starting: " + reason + ". See its own output.",
                null);
    }

    /** Ranks on the rendezvous's host are reached at the address where this rank has reached the {@code rendezvous}. */
    public Roster seenFrom(InetAddress rendezvous) {
        return new Roster(
                jobId,
                members.stream().map(member -> member.seenFrom(rendezvous)).toList());
    }

    public Placement place(int rank) {
        return Placement.of(rank, members.stream().map(Member::host).toList());
    }

    /** Returns the least shared memory that a rank on the host of {@code rank} sees. */
    public long sharedMemoryBytesNear(int rank) {
        return IntStream.range(0, members.size())
                .filter(other -> shareHost(rank, other))
                .mapToLong(other -> members.get(other).sharedMemoryBytes())
                .min()
                .orElseThrow();
    }

    public boolean shareHost(int rank, int other) {
        return members.get(rank).host().equals(members.get(other).host());
    }
}
