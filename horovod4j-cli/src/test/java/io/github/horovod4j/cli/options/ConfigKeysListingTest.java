package io.github.horovod4j.cli.options;

import io.github.horovod4j.testing.ApiListing;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** Holds the keys of the config file to their listing. */
class ConfigKeysListingTest {
    @Test
    void keysAreAsListed() throws IOException {
        ApiListing.check(
                "config-file",
                FlagTable.FLAGS.stream()
                        .map(Flag::key)
                        .filter(key -> !key.isEmpty())
                        .sorted()
                        .toList());
    }
}
