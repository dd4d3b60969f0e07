package io.github.horovod4j.examples;

import static java.util.Locale.ROOT;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.examples.grid.Bump;
import io.github.horovod4j.examples.grid.ConjugateGradients;
import io.github.horovod4j.examples.grid.Strip;
import java.io.PrintWriter;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Solves a Poisson problem whose solution is known, and measures the error. {@link ConjugateGradients} shows how. */
@Command(
        name = "poisson",
        description = "Solves a Poisson problem on the unit square by conjugate gradients.",
        sortOptions = false)
public final class Poisson extends Example {
    /** One rank then needs half a gigabyte. */
    private static final int MAX_POINTS_PER_SIDE = 4095;

    @Option(
            names = "--grid",
            paramLabel = "N",
            defaultValue = "127",
            description = "Inner points along each side of the square. Default: ${DEFAULT-VALUE}.")
    private int pointsPerSide;

    public static void main(String[] args) {
        System.exit(new Poisson().commandLine(Horovod::init).execute(args));
    }

    @Override
    void checkOptions(CommandLine command) {
        requireFromOneTo(MAX_POINTS_PER_SIDE, command, "--grid", pointsPerSide);
    }

    @Override
    void run(Horovod hvd, PrintWriter out) {
        out.printf(
                ROOT,
                "solving on %d x %d points with %d %s%n",
                pointsPerSide,
                pointsPerSide,
                hvd.size(),
                hvd.size() == 1 ? "rank" : "ranks");
        ConjugateGradients solver =
                new ConjugateGradients(hvd, Strip.of(hvd.rank(), hvd.size(), pointsPerSide), Bump::source);
        out.printf(ROOT, "converged in %d iterations%n", solver.solve());
        out.printf(ROOT, "largest error: %.3e%n", solver.largestError(Bump::height));
    }
}
