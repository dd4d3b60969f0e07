package io.github.horovod4j.cli;

import io.github.horovod4j.cli.error.CannotRunException;
import io.github.horovod4j.cli.timeline.TimelineReport;
import io.github.horovod4j.cli.timeline.TraceReader;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code horovod4j timeline}. */
@Command(name = "timeline", description = "Report where the time went in a timeline, and which rank was late.")
final class TimelineCommand implements Callable<Integer> {
    @Parameters(paramLabel = "FILE", description = "A file that HOROVOD_TIMELINE or startTimeline wrote.")
    Path file = Path.of("");

    @Option(names = "--top", paramLabel = "N", description = "How many tensors and ranks to list (default: 10).")
    int top = 10;

    @Override
    public Integer call() throws IOException {
        if (top < 0) {
            throw new CannotRunException("--top is a count from 0, not " + top + ".");
        }
        System.out.print(new TimelineReport(TraceReader.read(file), top).text());
        return ExitCode.OK;
    }
}
