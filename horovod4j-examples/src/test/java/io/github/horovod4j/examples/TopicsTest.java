package io.github.horovod4j.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TopicsTest {
    private static final List<String> PLANTED = List.of("fruit", "metal", "river");
    private static final int WORDS_PER_TOPIC = 12;

    /** Each file draws four words in five from one topic, and the rest from any. */
    private static void plant(Path folder) throws IOException {
        Random random = new Random(1);
        for (int file = 0; file < 90; file++) {
            StringBuilder text = new StringBuilder("The ");
            for (int i = 0; i < 60; i++) {
                String topic = PLANTED.get((random.nextInt(5) > 0 ? file / 30 : random.nextInt(3)));
                text.append(topic).append(random.nextInt(WORDS_PER_TOPIC)).append(", ");
            }
            Files.writeString(
                    Files.createDirectories(folder.resolve("part " + file % 2)).resolve("" + file), text);
        }
        Files.write(folder.resolve("binary"), new byte[] {-1, 0, -61});
    }

    @Test
    void recoversPlantedTopics(@TempDir Path folder) throws IOException {
        plant(folder);

        // On one rank the seed decides the chain. On two, timing does too, and a chain can settle on mixed topics.
        String[] arguments = {"--data", folder.toString(), "--topics", "3", "--sweeps", "200"};
        assertThat(perplexityOf(Run.onRanks(2, Topics::new, arguments))).isBetween(17.0, 30.0);
        List<Run> runs = Run.onRanks(1, Topics::new, arguments);

        assertThat(runs).extracting(Run::exitCode).containsOnly(0);
        assertThat(runs.get(0).out()).startsWith("files: 91; words: 5,400, of which 36 differ");
        for (String topic : PLANTED) {
            assertThat(runs.get(0).out()).containsPattern("topic \\d:( " + topic + "\\d+){10}\\R");
        }
        // Knowing nothing gives 36, and the planted model itself about 19.5.
        assertThat(perplexityOf(runs)).isBetween(17.0, 22.0);
    }

    private static double perplexityOf(List<Run> runs) {
        return Double.parseDouble(runs.get(0).lastLine().replace("perplexity: ", ""));
    }

    @Test
    void aFolderWithoutTextIsRefused(@TempDir Path folder) {
        assertThat(Run.onRanks(1, Topics::new, "--data", folder.toString())
                        .get(0)
                        .err())
                .contains(folder + " has no word that occurs twice");
        assertThat(Run.onRanks(1, Topics::new, "--data", folder.resolve("x").toString())
                        .get(0)
                        .err())
                .contains("is not a folder");
    }
}
