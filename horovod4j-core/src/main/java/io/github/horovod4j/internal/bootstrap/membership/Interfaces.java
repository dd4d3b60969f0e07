package io.github.horovod4j.internal.bootstrap.membership;

import static io.github.horovod4j.internal.settings.SettingTable.ADVERTISED_ADDRESS;
import static io.github.horovod4j.internal.settings.SettingTable.INTERFACES;

import io.github.horovod4j.internal.settings.InterfaceChoice;
import io.github.horovod4j.internal.settings.Settings;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** This host's addresses. */
public final class Interfaces {
    /** Stands for all of them, in both families. */
    public static final InetAddress WILDCARD = new InetSocketAddress(0).getAddress();

    private record Entry(String name, InetAddress address) {
        @Override
        public String toString() {
            return name + " " + address.getHostAddress();
        }
    }

    private Interfaces() {}

    public static boolean isOwn(InetAddress address) {
        try {
            return address.isLoopbackAddress()
                    || address.isAnyLocalAddress()
                    || NetworkInterface.getByInetAddress(address) != null;
        } catch (SocketException e) {
            return false;
        }
    }

    /**
     * Returns where other hosts should try to reach a listener on the wildcard, the likeliest first. Nothing on this
     * host can tell a routed address from that of a container bridge, so the callers find out by trying.
     */
    public static List<String> candidates(boolean staysOnThisHost, Settings settings) throws IOException {
        List<String> loopback = List.of(InetAddress.getLoopbackAddress().getHostAddress());
        if (staysOnThisHost) {
            return loopback;
        }
        List<Entry> entries = entries();
        List<InetAddress> addresses =
                matching(entries, settings.find(INTERFACES).orElse(List.of()));
        // A launcher's host need not have the interface that is meant for the ranks.
        if (addresses.isEmpty()) {
            addresses = entries.stream()
                    .map(Entry::address)
                    .filter(address -> !address.isLoopbackAddress())
                    .toList();
        }
        List<String> hosts = Stream.concat(
                        settings.find(ADVERTISED_ADDRESS).stream(),
                        addresses.stream().map(InetAddress::getHostAddress))
                .distinct()
                .toList();
        return hosts.isEmpty() ? loopback : hosts;
    }

    /** Returns an address that the choices allow: {@code route}, or else the first, if possible of its family. */
    public static InetAddress choose(List<InterfaceChoice> choices, InetAddress route) throws IOException {
        List<Entry> entries = entries();
        return matching(entries, choices).stream()
                .min(Comparator.comparing((InetAddress address) -> !address.equals(route))
                        .thenComparing(address -> !route.isAnyLocalAddress() && isIpv6(address) != isIpv6(route)))
                .orElseThrow(() -> new IOException("has no interface that matches " + INTERFACES.name() + " " + choices
                        + ". Its host has " + entries + "."));
    }

    private static List<InetAddress> matching(List<Entry> entries, List<InterfaceChoice> choices) {
        return choices.stream()
                .flatMap(choice -> entries.stream().filter(entry -> choice.matches(entry.name, entry.address)))
                .map(Entry::address)
                .toList();
    }

    /** IPv4 comes first, and then the older interface, since bridges are made after the hardware is found. */
    private static List<Entry> entries() throws IOException {
        List<NetworkInterface> devices = Collections.list(NetworkInterface.getNetworkInterfaces());
        devices.sort(Comparator.comparingInt(NetworkInterface::getIndex));
        List<Entry> entries = new ArrayList<>();
        for (NetworkInterface device : devices) {
            for (InetAddress address : Collections.list(device.getInetAddresses())) {
                if (!address.isLinkLocalAddress() && isUp(device)) {
                    // The copy drops the scope, such as %eth0, which means nothing on another host.
                    entries.add(new Entry(device.getName(), InetAddress.getByAddress(address.getAddress())));
                }
            }
        }
        entries.sort(Comparator.comparing(entry -> isIpv6(entry.address)));
        return entries;
    }

    /** Where containers come and go, an interface can vanish between being listed and being asked. */
    private static boolean isUp(NetworkInterface device) {
        try {
            return device.isUp();
        } catch (SocketException gone) {
            return false;
        }
    }

    private static boolean isIpv6(InetAddress address) {
        return address instanceof Inet6Address;
    }
}
