package io.github.horovod4j.internal.bootstrap.membership;

import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;

/** Finds this host's name. */
public final class HostName {
    private HostName() {}

    /**
     * Asks the kernel where it can, since the JDK's way also looks the name up, which may be slow or fail. But on
     * SageMaker all containers may have one name there, and a preloaded gethostname, which the JDK calls, corrects it.
     */
    public static String ownName(Settings settings) {
        boolean renamed = settings.environment().getOrDefault("LD_PRELOAD", "").contains("hostname");
        return settings.find(SettingTable.HOSTNAME).orElseGet(() -> {
            try {
                Path kernel = Path.of("/proc/sys/kernel/hostname");
                return !renamed && Files.isReadable(kernel)
                        ? Files.readAllLines(kernel).get(0)
                        : InetAddress.getLocalHost().getHostName();
            } catch (IOException e) {
                throw new IllegalArgumentException(
                        "This host's name is unknown. Set " + SettingTable.HOSTNAME.name() + ".", e);
            }
        });
    }
}
