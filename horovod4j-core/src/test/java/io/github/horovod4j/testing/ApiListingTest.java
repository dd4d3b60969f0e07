package io.github.horovod4j.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.internal.settings.SettingTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Holds core's API and the settings to their listings. */
public class ApiListingTest {
    @Test
    void coreIsAsListed() throws IOException {
        ApiListing.check("core", Signatures.ofThisModule());
    }

    @Test
    void settingsAreAsListed() throws IOException {
        List<String> lines = SettingTable.all().stream()
                .map(setting -> "%s: %s scope; takes %s; default %s"
                        .formatted(
                                setting.name(),
                                setting.scope().name().toLowerCase(Locale.ROOT),
                                setting.syntax().expected(),
                                setting.defaultText().isEmpty() ? "unset" : setting.defaultText()))
                .sorted()
                .toList();

        ApiListing.check("settings", lines);
    }

    @Test
    void aDifferenceIsShownWithWhatItMeans(@TempDir Path folder) throws IOException {
        Path file = Files.write(folder.resolve("some.txt"), List.of("# a comment", "same", "old"));

        assertThatThrownBy(() -> ApiListing.compare(file, List.of("same", "new")))
                .hasMessageContainingAll("api/some.txt", "\n\n- old\n+ new\n\n", "breaks users", "-Dregenerate");
    }

    @Test
    void signaturesHaveGenericsAndNullnessAndOnlyWhatUsersReach() {
        assertThat(Signatures.of(Sample.class).map(line -> line.replace("testing.ApiListingTest.Sample: ", "")))
                .containsExactly(
                        "abstract static class <T extends @Nullable Object> extends Cloneable",
                        "protected new(int...)",
                        "abstract <N extends Number & Comparable<N>> @Nullable N find(java.util.List<? super T>)",
                        "void inherited()",
                        "abstract @Nullable String @Nullable [] names() throws java.io.IOException");
    }

    abstract static class Hidden implements Cloneable {
        public void inherited() {}
    }

    /** One of each thing that a signature can have. */
    public abstract static class Sample<T extends @Nullable Object> extends Hidden {
        protected Sample(int... sizes) {}

        public abstract <N extends Number & Comparable<N>> @Nullable N find(List<? super T> items);

        public abstract @Nullable String @Nullable [] names() throws IOException;

        abstract void unreachable();
    }
}
