package io.github.horovod4j.cli.timeline;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Fabric;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TimelineReportTest {
    @TempDir
    Path folder;

    private static final String TWO_CALLS = """
            [{"name":"process_name","ph":"M","pid":1,"args":{"name":"fc1\\u001b"}},
             {"name":"process_name","ph":"M","pid":2,"args":{"name":"fc2"}},
             {"name":"NEGOTIATE_ALLREDUCE","ph":"B","pid":1,"ts":0},
             {"name":"0","ph":"X","pid":1,"ts":0}, {"name":"3","ph":"X","pid":1,"ts":2000},
             {"ph":"E","pid":1,"ts":2000},
             {"name":"ALLREDUCE","ph":"B","pid":1,"ts":2000},
             {"name":"QUEUE","ph":"B","pid":1,"ts":2000}, {"ph":"E","pid":1,"ts":2500},
             {"ph":"E","pid":1,"ts":5000},
             {"name":"ALLREDUCE","ph":"B","pid":2,"ts":4000}, {"ph":"E","pid":2,"ts":6000},
             {"name":"ALLREDUCE","ph":"B","pid":2,"ts":9000}, {"ph":"E","pid":2,"ts":10000}
            ]""";

    private String report(String json) throws IOException {
        return report(Files.writeString(folder.resolve("timeline.json"), json));
    }

    private static String report(Path file) throws IOException {
        return new TimelineReport(TraceReader.read(file), 10).text().replaceAll(" +", " ");
    }

    @Test
    void overlappingCallsCountOnce() throws IOException {
        assertThat(report(TWO_CALLS))
                .contains(
                        "3 calls in 10.0 ms",
                        "moving data 5.0 ms 50%",
                        "waiting for a rank 2.0 ms 20%",
                        "between calls 3.0 ms 30%")
                .contains("1 2.0 ms 2.0 ms rank 3", "1 2.0 ms 3.0 ms fc1?", "2 0 us 3.0 ms fc2");
    }

    @Test
    void aByteOrderMarkAndCrlfChangeNothing() throws IOException {
        assertThat(report("\uFEFF" + TWO_CALLS.replace("\n", "\r\n"))).isEqualTo(report(TWO_CALLS));
    }

    @Test
    void aFileCutShortGivesWhatItHolds() throws IOException {
        assertThat(report(TWO_CALLS.substring(0, TWO_CALLS.length() - 9)))
                .contains("2 calls", "damaged after event 13");
    }

    @Test
    void anotherKindOfFileIsRefused() {
        for (String text : List.of("", "hello", "{}", "[1]")) {
            assertThatThrownBy(() -> report(text)).hasMessageContaining("timeline.json is not a timeline");
        }
        assertThatThrownBy(() -> report(folder.resolve("absent"))).hasMessageContaining("absent is not a file");
    }

    @Test
    void aRealTimelineNamesTheSlowRank() throws IOException {
        Path file = folder.resolve("real.json");
        Fabric.IN_PROCESS.run(3, Map.of("HOROVOD_TIMELINE", file.toString()), hvd -> {
            for (int step = 0; step < 5; step++) {
                Thread.sleep(hvd.rank() == 2 ? 200 : 0);
                hvd.allreduce("gradient", Tensor.wrap(new float[50_000]), ReduceOp.SUM);
            }
        });
        assertThat(report(file))
                .startsWith("5 calls in")
                .containsPattern("last to be ready\\R.* rank 2")
                .contains("gradient");
    }
}
