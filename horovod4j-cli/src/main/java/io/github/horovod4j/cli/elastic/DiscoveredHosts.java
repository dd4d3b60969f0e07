package io.github.horovod4j.cli.elastic;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.cli.hosts.Host;
import io.github.horovod4j.cli.hosts.HostList;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/**
 * What the discovery script's answers add up to. A host's slots change only when two answers running say so, since one
 * wrong answer can look sound: an empty list, or an error of one word.
 */
final class DiscoveredHosts {
    private HostList current;
    private HostList previous;

    DiscoveredHosts(HostList first) {
        current = first;
        previous = first;
    }

    HostList add(HostList answer) {
        List<Map<String, Host>> views = Stream.of(current, previous, answer)
                .map(DiscoveredHosts::byName)
                .toList();
        Map<String, Host> all = new LinkedHashMap<>();
        views.forEach(view -> view.forEach(all::putIfAbsent));
        List<Host> hosts = new ArrayList<>();
        all.forEach((name, host) -> {
            int median = views.stream()
                    .mapToInt(view -> view.containsKey(name)
                            ? requireNonNull(view.get(name)).slots()
                            : 0)
                    .sorted()
                    .toArray()[1];
            if (median > 0) {
                hosts.add(new Host(host.name(), median));
            }
        });
        previous = answer;
        current = new HostList(hosts);
        return current;
    }

    private static Map<String, Host> byName(HostList hosts) {
        Map<String, Host> named = new LinkedHashMap<>();
        hosts.all().forEach(host -> named.put(host.name().toLowerCase(Locale.ROOT), host));
        return named;
    }
}
