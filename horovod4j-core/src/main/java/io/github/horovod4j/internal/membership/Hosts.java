package io.github.horovod4j.internal.membership;

import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** Finds this host's name and address. */
public final class Hosts {
    private Hosts() {}

    /** Asks the kernel where it can, since the JDK's way also looks the name up, which may be slow or fail. */
    public static String ownName(Settings settings) {
        return settings.find(SettingTable.HOSTNAME).orElseGet(() -> {
            try {
                Path kernel = Path.of("/proc/sys/kernel/hostname");
                return Files.isReadable(kernel)
                        ? Files.readAllLines(kernel).get(0)
                        : InetAddress.getLocalHost().getHostName();
            } catch (IOException e) {
                throw new IllegalArgumentException(
                        "This host's name is unknown. Set " + SettingTable.HOSTNAME.name() + ".", e);
            }
        });
    }

    /**
     * Returns the address at which other hosts are most likely to reach this one: the one that its name resolves to, or
     * else, as the name often means a loopback address, that of its first interface, with IPv4 preferred.
     */
    public static InetAddress ownAddress(Settings settings) throws IOException {
        List<NetworkInterface> devices = Collections.list(NetworkInterface.getNetworkInterfaces());
        devices.sort(Comparator.comparingInt(NetworkInterface::getIndex));
        List<InetAddress> candidates = new ArrayList<>();
        for (NetworkInterface device : devices) {
            if (device.isUp()) {
                candidates.addAll(Collections.list(device.getInetAddresses()));
            }
        }
        List<InetAddress> named = resolve(ownName(settings));
        return candidates.stream()
                .filter(address -> !address.isLoopbackAddress() && !address.isLinkLocalAddress())
                .min(Comparator.comparing((InetAddress address) -> !named.contains(address))
                        .thenComparing(address -> address instanceof Inet6Address))
                .orElseThrow(() -> new IOException("this host has no address that others could reach"));
    }

    private static List<InetAddress> resolve(String name) {
        try {
            return List.of(InetAddress.getAllByName(name));
        } catch (UnknownHostException e) {
            return List.of();
        }
    }
}
