package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.Strictness;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Fabric;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TimelineTest {
    private static final List<String> AWKWARD_NAMES =
            List.of("a\"b\\c", "line\nbreak\t\u0001", "\uD83D\uDE00 \u00e9 \uD800", "]},{", "\u4e2d".repeat(1024));

    @TempDir
    Path folder;

    private static List<JsonObject> events(Path file) throws IOException {
        Gson strict = new GsonBuilder().setStrictness(Strictness.STRICT).create();
        return strict.fromJson(Files.readString(file), JsonArray.class).asList().stream()
                .map(JsonElement::getAsJsonObject)
                .toList();
    }

    private static List<String> tensorNames(Path file) throws IOException {
        return events(file).stream()
                .filter(event -> event.get("name").getAsString().equals("process_name")
                        && event.get("pid").getAsInt() > 0)
                .map(event -> event.getAsJsonObject("args").get("name").getAsString())
                .toList();
    }

    private static void sum(Horovod hvd, String name, int length) {
        hvd.allreduce(name, Tensor.wrap(new float[length]), ReduceOp.SUM);
    }

    @Test
    void aCallHasHorovodsEventsInOrder() throws IOException {
        Path file = folder.resolve("timeline.json");
        Fabric.SHARED_MEMORY.run(
                2,
                Map.of("HOROVOD_TIMELINE", file.toString(), "HOROVOD_TIMELINE_MARK_CYCLES", "1"),
                hvd -> sum(hvd, "gradient", 100_000));
        List<JsonObject> events = events(file);
        List<JsonObject> timed = events.stream()
                .filter(event -> event.has("ts") && event.get("pid").getAsInt() == 1)
                .toList();
        assertThat(timed.stream()
                        .map(event -> event.get("ph").getAsString() + " "
                                + event.get("name").getAsString())
                        .collect(Collectors.joining(",")))
                .matches("B NEGOTIATE_ALLREDUCE,(X 0,X 1|X 1,X 0),E NEGOTIATE_ALLREDUCE,B ALLREDUCE,B QUEUE,E QUEUE,"
                        + "B TCP_ALLREDUCE,E TCP_ALLREDUCE,E ALLREDUCE");
        assertThat(timed.stream().map(event -> event.get("ts").getAsLong()).toList())
                .isSorted();
        assertThat(timed.get(timed.size() - 1).get("args"))
                .hasToString("{\"dtype\":\"float32\",\"shape\":\"[100000]\"}");
        assertThat(events.toString()).contains("start_time_since_epoch_in_micros", "CYCLE_START");
    }

    @Test
    void anyNameComesBackAsItWas() throws IOException {
        Path file = folder.resolve("timeline.json");
        Fabric.IN_PROCESS.run(
                2,
                Map.of("HOROVOD_TIMELINE", file.toString()),
                hvd -> AWKWARD_NAMES.forEach(name -> sum(hvd, name, 1)));
        assertThat(tensorNames(file))
                .isEqualTo(AWKWARD_NAMES.stream()
                        .map(name -> name.replaceAll("\\p{Cs}", "\uFFFD"))
                        .toList());
    }

    @Test
    void itStartsAndStopsAtRunTimeOnEveryRank() throws IOException {
        Fabric.IN_PROCESS.run(2, Map.of("HOROVOD_TIMELINE", "DYNAMIC"), hvd -> {
            sum(hvd, "before", 1);
            hvd.startTimeline(folder.resolve("first-{rank}.json"));
            sum(hvd, "one", 1);
            hvd.startTimeline(folder.resolve("second.json"));
            sum(hvd, "two", 1);
            hvd.stopTimeline();
            sum(hvd, "after", 1);
        });
        assertThat(folder.toFile().list()).containsExactlyInAnyOrder("first-0.json", "first-1.json", "second.json");
        assertThat(tensorNames(folder.resolve("first-1.json"))).containsExactly("one");
        assertThat(tensorNames(folder.resolve("second.json"))).containsExactly("two");
    }

    @Test
    void aFileThatCannotBeWrittenIsNamed() {
        Path file = folder.resolve("absent/timeline.json");
        InProcessJob.run(1, hvd -> {
            assertThatThrownBy(() -> hvd.startTimeline(file))
                    .hasMessageContainingAll("rank 0 cannot write", file.toString());
            hvd.barrier();
        });
        assertThatThrownBy(
                        () -> Fabric.IN_PROCESS.run(2, Map.of("HOROVOD_TIMELINE", file.toString()), Horovod::barrier))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContainingAll("HOROVOD_TIMELINE", file.toString());
    }

    @Test
    void callsPendingAtAFailureAreInIt() throws IOException {
        Path file = folder.resolve("timeline.json");
        Fabric.IN_PROCESS.run(2, Map.of("HOROVOD_TIMELINE", file.toString()), hvd -> {
            if (hvd.rank() == 0) {
                assertThatThrownBy(() -> sum(hvd, "lonely", 1)).isInstanceOf(JobFailedException.class);
            }
        });
        assertThat(events(file).toString()).contains("lonely", "\"error\":\"rank 1 left the job");
    }

    @Test
    void itIsValidAfterAKill() throws Exception {
        Path file = folder.resolve("timeline.json");
        try (Child child = Child.start(Child.java(Endless.class), Map.of("HOROVOD_TIMELINE", file.toString()))) {
            await().atMost(Child.DEADLINE).until(() -> file.toFile().length() > 500_000);
            child.process().destroyForcibly().waitFor();
        }
        assertThat(tensorNames(file)).containsExactly("gradient");
    }

    /** Makes calls until it is killed. */
    static final class Endless {
        public static void main(String[] arguments) {
            Horovod hvd = Horovod.init();
            while (true) {
                sum(hvd, "gradient", 1);
                LockSupport.parkNanos(50_000);
            }
        }
    }
}
