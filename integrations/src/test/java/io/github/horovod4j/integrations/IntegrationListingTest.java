package io.github.horovod4j.integrations;

import io.github.horovod4j.testing.ApiListing;
import io.github.horovod4j.testing.Signatures;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** Runs in each integration's module, and holds its API to its listing. */
class IntegrationListingTest {
    @Test
    void apiIsAsListed() throws IOException {
        String module = Path.of("").toAbsolutePath().getFileName().toString();

        ApiListing.check(module.replace("horovod4j-", ""), Signatures.ofThisModule());
    }
}
