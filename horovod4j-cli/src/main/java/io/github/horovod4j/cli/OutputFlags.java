package io.github.horovod4j.cli;

import io.github.horovod4j.cli.output.OutputStyle;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The flags that say what {@code run} prints, and where. */
final class OutputFlags {
    @Spec(Spec.Target.MIXEE)
    CommandSpec spec = CommandSpec.create();

    @Option(names = "--output-filename", paramLabel = "DIR", description = "Also keep each rank's output in DIR.")
    @Nullable
    Path outputFolder;

    @Option(
            names = {"-prefix-timestamp", "--prefix-output-with-timestamp"},
            description = "Start each line of output with the time.")
    boolean timestamps;

    @Option(names = "--dry-run", description = "Print what would run, and stop. The secret is hidden.")
    boolean dryRun;

    @Option(names = "--verbose", description = "Print the same on standard error, and go on.")
    boolean verbose;

    OutputStyle style() {
        return new OutputStyle(timestamps, Optional.ofNullable(outputFolder));
    }

    /** Shows the plan if that was asked for, and tells whether it was all that was. */
    boolean stopsAfterShowing(Supplier<String> plan) {
        if (dryRun || verbose) {
            PrintWriter writer =
                    dryRun ? spec.commandLine().getOut() : spec.commandLine().getErr();
            writer.print(plan.get());
            writer.flush();
        }
        return dryRun;
    }
}
