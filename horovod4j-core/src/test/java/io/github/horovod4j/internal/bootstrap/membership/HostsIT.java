package io.github.horovod4j.internal.bootstrap.membership;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.config.HorovodConfig;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Needs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HostsIT {
    private static final String RENAMING = """
            int gethostname(char *name, unsigned long room) {
                __builtin_strncpy(name, "algo-2", room);
                return 0;
            }
            """;

    static final class PrintName {
        public static void main(String[] arguments) {
            System.out.print(HostName.ownName(Settings.of(HorovodConfig.defaults())));
        }
    }

    @Test
    void aPreloadedNameBeatsTheKernelsAsOnSageMaker(@TempDir Path folder) throws Exception {
        String source = Files.writeString(folder.resolve("rename.c"), RENAMING).toString();
        String library = folder.resolve("gethostname.so").toString();
        try (Child compiler = Child.start(
                List.of(Needs.program("gcc").toString(), "-shared", "-fPIC", "-o", library, source), Map.of())) {
            compiler.awaitSuccess();
        }
        List<String> names =
                List.of("-Djdk.net.hosts.file=" + Files.writeString(folder.resolve("hosts"), "127.0.0.2 algo-2\n"));
        try (Child child = Child.start(
                Child.java(names, System.getProperty("java.class.path"), PrintName.class),
                Map.of("LD_PRELOAD", library))) {
            assertThat(child.awaitSuccess().out()).isEqualTo("algo-2");
        }
    }
}
