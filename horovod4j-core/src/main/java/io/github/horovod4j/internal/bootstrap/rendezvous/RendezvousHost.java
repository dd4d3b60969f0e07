package io.github.horovod4j.internal.bootstrap.rendezvous;

import io.github.horovod4j.internal.bootstrap.membership.Interfaces;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * What the names of a rendezvous's host mean on this host, at this moment.
 *
 * @param addressesByName in order of preference, and empty for a name that does not resolve yet
 */
public record RendezvousHost(Map<String, List<InetAddress>> addressesByName) {
    /** Any other name that resolves to loopback is this host's own, as on Debian, and means more to other hosts. */
    private static final Pattern MEANS_LOOPBACK =
            Pattern.compile("[\\d.]+|.*:.*|(.*[.-])?(localhost|loopback)[46]?(\\..*)?", Pattern.CASE_INSENSITIVE);

    public static RendezvousHost resolve(List<String> names) {
        Map<String, List<InetAddress>> addresses = new LinkedHashMap<>();
        for (String name : names) {
            try {
                addresses.put(name, List.of(InetAddress.getAllByName(name)));
            } catch (UnknownHostException notYet) {
                addresses.put(name, List.of());
            }
        }
        return new RendezvousHost(addresses);
    }

    /** Returns where a server on this host listens, if it is to be called at {@code names}. */
    public static InetAddress bindAddress(List<String> names) {
        return resolve(names).listeningAddress().orElse(Interfaces.WILDCARD);
    }

    List<InetAddress> addresses() {
        return addressesByName.values().stream()
                .flatMap(List::stream)
                .distinct()
                .toList();
    }

    /** Returns where to open the rendezvous, if every name is this host's. One is not enough: it may be a bridge's. */
    Optional<InetAddress> listeningAddress() {
        if (!addressesByName.values().stream().allMatch(named -> named.stream().anyMatch(Interfaces::isOwn))) {
            return Optional.empty();
        }
        return Optional.of(hasManyWaysIn() ? Interfaces.WILDCARD : addresses().get(0));
    }

    /** Tells whether other hosts may come by an address that this host cannot foresee. */
    boolean hasManyWaysIn() {
        List<InetAddress> addresses = addresses();
        if (addresses.stream().allMatch(InetAddress::isLoopbackAddress)) {
            return !addressesByName.keySet().stream().allMatch(MEANS_LOOPBACK.asMatchPredicate());
        }
        return addresses.size() > 1 || addresses.get(0).isAnyLocalAddress();
    }
}
