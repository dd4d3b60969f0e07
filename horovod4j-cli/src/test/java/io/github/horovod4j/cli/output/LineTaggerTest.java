package io.github.horovod4j.cli.output;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class LineTaggerTest {
    private final List<String> writes = new ArrayList<>();
    private final LineTagger tagger = new LineTagger(() -> "T:", lines -> writes.add(lines.toString(ISO_8859_1)));

    private void feed(String... pieces) throws IOException {
        for (String piece : pieces) {
            tagger.accept(piece.getBytes(ISO_8859_1), piece.length());
        }
    }

    @Test
    void writesOnlyWholeLines() throws IOException {
        feed("on", "e\n\ntw", "o", "\n");
        assertThat(writes).containsExactly("T:one\nT:\n", "T:two\n");
    }

    @Test
    void carriageReturnEndsALineAtOnce() throws IOException {
        feed("10%\r", "20%\r");
        assertThat(writes).containsExactly("T:10%\r", "T:20%\r");
    }

    @Test
    void crlfIsOneEndingEvenAcrossReads() throws IOException {
        feed("a\r\nb\r", "\nc\n");
        assertThat(String.join("", writes)).isEqualTo("T:a\r\nT:b\r\nT:c\n");
    }

    @Test
    void bytesThatAreNotTextPassUnchanged() throws IOException {
        feed("\0\377\200\033[1m\n");
        assertThat(writes).containsExactly("T:\0\377\200\033[1m\n");
    }

    @Test
    void keepsALastLineThatHasNoEnding() throws IOException {
        feed("last");
        tagger.finish();
        assertThat(writes).containsExactly("T:last\n");
    }

    @Test
    void keepsTheLastStateOfAProgressBarOnScreen() throws IOException {
        feed("100%\r");
        tagger.finish();
        assertThat(String.join("", writes)).isEqualTo("T:100%\r\n");
    }

    @Test
    void breaksAnEndlessLineBetweenCharacters() throws IOException {
        String piece = new String("€".repeat(1000).getBytes(UTF_8), ISO_8859_1);
        for (int i = 0; i < 1000; i++) {
            feed(piece);
        }
        assertThat(writes).hasSize(2);
        tagger.finish();

        long characters = 0;
        for (String line : writes) {
            String text = new String(line.getBytes(ISO_8859_1), UTF_8);
            assertThat(text.replace("€", "")).isEqualTo("T:\n");
            characters += text.length() - "T:\n".length();
        }
        assertThat(characters).isEqualTo(1_000_000);
    }

    @Test
    void breaksAnEndlessLineThatIsNotUtf8() throws IOException {
        feed("\200".repeat(LineTagger.MAX_LINE_BYTES + 4));
        assertThat(writes).hasSize(1);
    }
}
