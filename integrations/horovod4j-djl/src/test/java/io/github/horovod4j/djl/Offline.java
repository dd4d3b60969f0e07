package io.github.horovod4j.djl;

import static org.assertj.core.api.Assertions.assertThat;

import ai.djl.util.Utils;
import io.github.horovod4j.integrations.ExampleContract;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Turns DJL's telemetry and downloads off before its engine starts, also where Maven did not start the JVM. */
final class Offline implements BeforeAllCallback {
    static void ensure() {
        System.setProperty("ai.djl.offline", "true");
        assertThat(Utils.isOfflineMode()).as("DJL is offline").isTrue();
    }

    @Override
    public void beforeAll(ExtensionContext context) {
        ensure();
        ExampleContract.needNativeLibraries();
    }
}
