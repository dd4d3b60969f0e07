package io.github.horovod4j.internal.bootstrap;

import io.github.horovod4j.internal.bootstrap.membership.Placement;
import io.github.horovod4j.internal.engine.Job;
import io.github.horovod4j.internal.engine.Pinning;
import io.github.horovod4j.internal.transport.Tuning;
import io.github.horovod4j.internal.transport.inprocess.InProcessNetwork;
import java.util.List;
import java.util.stream.IntStream;

/** Forms a job whose ranks are all in this JVM. */
final class InProcessJobs {
    private InProcessJobs() {}

    static Job startAlone(JobFactory factory) {
        return start(factory, 1).get(0);
    }

    static List<Job> start(JobFactory factory, int size) {
        // A bad core for any rank must be found before the first has started.
        List<Pinning> pinnings = IntStream.range(0, size)
                .mapToObj(rank -> factory.pinning(Placement.onOneHost(rank, size)))
                .toList();
        InProcessNetwork network = new InProcessNetwork(size, Tuning.MEMORY);
        return IntStream.range(0, size)
                .mapToObj(rank -> Job.start(
                        Placement.onOneHost(rank, size),
                        factory.settings(),
                        network.transport(rank),
                        pinnings.get(rank),
                        Cores.count()))
                .toList();
    }
}
