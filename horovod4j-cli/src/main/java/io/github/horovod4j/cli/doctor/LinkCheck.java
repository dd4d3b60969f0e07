package io.github.horovod4j.cli.doctor;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/** A job with one rank on each host, which measures the link between every two. Rank 0 prints the findings. */
public final class LinkCheck {
    private static final Duration MEASURING = Duration.ofMillis(400);
    private static final int LARGE_BYTES = 4 << 20;

    /** A link with less than this share of the best one's bandwidth is pointed out. */
    private static final double SLOW_SHARE = 1 / 3.0;

    /** What was measured between two hosts. */
    record Link(String name, double latencyNanos, double bytesPerNano) {}

    private LinkCheck() {}

    /** Takes the name of each rank's host. */
    public static void main(String[] hosts) {
        try (Horovod hvd = Horovod.init()) {
            int size = hvd.size();
            double[] latencyNanos = new double[size * size];
            double[] bytesPerNano = new double[size * size];
            Tensor small = Tensor.wrap(new byte[1]);
            Tensor large = Tensor.wrap(new byte[LARGE_BYTES]);
            // Every two ranks meet in one round, and no rank is in two pairs at once.
            for (int round = 0; round < size; round++) {
                int partner = Math.floorMod(round - hvd.rank(), size);
                if (partner > hvd.rank()) {
                    latencyNanos[hvd.rank() * size + partner] = timeOneWay(hvd, "small", small, partner);
                    bytesPerNano[hvd.rank() * size + partner] = LARGE_BYTES / timeOneWay(hvd, "large", large, partner);
                } else if (partner < hvd.rank()) {
                    echo(hvd, "small", small, partner);
                    echo(hvd, "large", large, partner);
                }
                hvd.barrier();
            }
            hvd.allreduce("latency", Tensor.wrap(latencyNanos), ReduceOp.SUM);
            hvd.allreduce("bandwidth", Tensor.wrap(bytesPerNano), ReduceOp.SUM);
            if (hvd.rank() == 0) {
                judge(IntStream.range(0, size * size)
                                .filter(pair -> pair / size < pair % size)
                                .mapToObj(pair -> new Link(
                                        hosts[pair / size] + " - " + hosts[pair % size],
                                        latencyNanos[pair],
                                        bytesPerNano[pair]))
                                .toList())
                        .forEach(finding -> System.out.println(finding.row()));
            }
        }
    }

    /** Returns half of the quickest round trip. The others also measure the JIT compiler, and whatever else runs. */
    private static double timeOneWay(Horovod hvd, String name, Tensor tensor, int partner) {
        long deadlineNanos = System.nanoTime() + MEASURING.toNanos();
        long bestNanos = Long.MAX_VALUE;
        for (int trip = 0; trip < 3 || System.nanoTime() - deadlineNanos < 0; trip++) {
            hvd.send("more", Tensor.wrap(new boolean[] {true}), partner);
            long startNanos = System.nanoTime();
            hvd.send(name, tensor, partner);
            hvd.receive(name, tensor, partner);
            bestNanos = Math.min(bestNanos, System.nanoTime() - startNanos);
        }
        hvd.send("more", Tensor.wrap(new boolean[] {false}), partner);
        return bestNanos / 2.0;
    }

    private static void echo(Horovod hvd, String name, Tensor tensor, int partner) {
        boolean[] more = new boolean[1];
        hvd.receive("more", Tensor.wrap(more), partner);
        while (more[0]) {
            hvd.receive(name, tensor, partner);
            hvd.send(name, tensor, partner);
            hvd.receive("more", Tensor.wrap(more), partner);
        }
    }

    static List<Finding> judge(List<Link> links) {
        double best = links.stream().mapToDouble(Link::bytesPerNano).max().orElse(0);
        return links.stream()
                .map(link -> {
                    String text = String.format(
                            Locale.ROOT,
                            "%s: %.0f us, %.2f Gbit/s",
                            link.name,
                            link.latencyNanos / 1e3,
                            link.bytesPerNano * Byte.SIZE);
                    return link.bytesPerNano >= best * SLOW_SHARE
                            ? Finding.ok("link", text)
                            : Finding.note(
                                    "link",
                                    text + ", far below the best. A job runs at the pace of its slowest link: check "
                                            + "this one's cables and load, or choose with --network-interface.");
                })
                .toList();
    }
}
