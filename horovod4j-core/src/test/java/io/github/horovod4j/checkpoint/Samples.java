package io.github.horovod4j.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** The tensors of the stored files, and other small things that these tests share. */
final class Samples {
    private Samples() {}

    /** The same as in scripts/check-safetensors. */
    static Map<String, Tensor> ofEveryKind() {
        Map<String, Tensor> tensors = new LinkedHashMap<>();
        for (DataType type : DataType.values()) {
            tensors.put(
                    type.name().toLowerCase(Locale.ROOT),
                    Tensor.allocate(type, 2, 3).copyFrom(Tensor.wrap(new int[] {0, 1, 2, 3, 4, 100})));
        }
        tensors.put("scalar", Tensor.wrap(new double[] {-0.5}, new long[0]));
        tensors.put("empty", Tensor.wrap(new float[0], 0, 4));
        tensors.put("a \"name\"\\\n\u00e9\ud83d\ude00", Tensor.wrap(new long[] {Long.MIN_VALUE}));
        return tensors;
    }

    static void assertOfEveryKind(Map<String, Tensor> tensors) {
        assertThat(tensors).containsOnlyKeys(ofEveryKind().keySet());
        ofEveryKind().forEach((name, expected) -> {
            assertThat(tensors.get(name)).hasToString(expected.toString());
            assertThat(tensors.get(name).toDoubleArray()).as(name).isEqualTo(expected.toDoubleArray());
        });
    }

    static Map<String, Tensor> weights(float... values) {
        return Map.of("w", Tensor.wrap(values));
    }

    static Path stored(String name) throws URISyntaxException {
        return Path.of(Samples.class.getResource(name).toURI());
    }

    static List<String> namesIn(Path folder) throws IOException {
        try (Stream<Path> files = Files.list(folder)) {
            return files.map(file -> file.getFileName().toString()).sorted().toList();
        }
    }
}
