package io.github.horovod4j.internal.bootstrap;

import static io.github.horovod4j.internal.settings.SettingTable.ADVERTISED_ADDRESS;
import static io.github.horovod4j.internal.settings.SettingTable.INTERFACES;
import static io.github.horovod4j.internal.settings.SettingTable.PORT_RANGE;

import io.github.horovod4j.internal.bootstrap.membership.Interfaces;
import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.settings.InterfaceChoice;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.transport.net.Network;
import io.github.horovod4j.internal.transport.tcp.Acceptor;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Decides where a rank listens for its peers, and where they are told to call. */
final class PeerListener {
    private PeerListener() {}

    /** Listens on {@code route} unless the settings choose otherwise, and returns the address for the roster. */
    static InetSocketAddress open(Acceptor acceptor, InetAddress route, Settings settings) throws IOException {
        if (route.isLoopbackAddress()) {
            return acceptor.listen(route, settings.get(PORT_RANGE));
        }
        Optional<String> name = settings.find(ADVERTISED_ADDRESS);
        Optional<InetAddress> advertised = name.isEmpty() ? Optional.empty() : Optional.of(resolve(name.get()));
        InetAddress preferred = advertised.filter(Interfaces::isOwn).orElse(route);
        Optional<List<InterfaceChoice>> choices = settings.find(INTERFACES);
        InetAddress own = choices.isEmpty() ? preferred : Interfaces.choose(choices.get(), preferred);
        InetSocketAddress bound = acceptor.listen(own, settings.get(PORT_RANGE));
        Log.debug("Listening for peers on " + Network.describe(bound) + ".");
        return new InetSocketAddress(advertised.orElse(own), bound.getPort());
    }

    private static InetAddress resolve(String name) throws IOException {
        String what = "cannot advertise " + name + ", its " + ADVERTISED_ADDRESS.name() + ": ";
        InetAddress[] addresses;
        try {
            addresses = InetAddress.getAllByName(name);
        } catch (UnknownHostException e) {
            throw new UnknownHostException(what + "its name does not resolve.");
        }
        return Stream.of(addresses)
                .filter(address -> !address.isLoopbackAddress() && !address.isAnyLocalAddress())
                .findFirst()
                .orElseThrow(() -> new IOException(what + "other hosts cannot call " + addresses[0].getHostAddress()
                        + ". Give their address for it."));
    }
}
