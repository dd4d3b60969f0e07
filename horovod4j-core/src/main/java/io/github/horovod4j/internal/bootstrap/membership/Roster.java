package io.github.horovod4j.internal.bootstrap.membership;

import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * All the ranks of one job on the TCP back end.
 *
 * @param jobId tells this job's connections from those of an earlier one with the same secret
 * @param members by rank
 */
public record Roster(long jobId, List<Member> members) {
    public static Roster read(WireReader in) {
        long jobId = in.number();
        List<Member> members = new ArrayList<>();
        for (int left = in.count(); left > 0; left--) {
            members.add(Member.read(in));
        }
        return new Roster(jobId, members);
    }

    public void write(WireWriter out) {
        out.number(jobId).number(members.size());
        members.forEach(member -> member.write(out));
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
