package io.github.horovod4j.config;

import static java.util.Objects.requireNonNull;

import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Settings given in code. They beat system properties, which beat the environment. With a rank, a size, a rendezvous
 * and a secret they form a job with no launcher at all. Immutable.
 */
public final class HorovodConfig {
    private static final HorovodConfig DEFAULTS = builder().build();

    private final Map<String, String> settings;

    private HorovodConfig(Map<String, String> settings) {
        this.settings = Map.copyOf(settings);
    }

    /** Returns a configuration that sets nothing. */
    public static HorovodConfig defaults() {
        return DEFAULTS;
    }

    /** Starts a configuration that sets nothing. */
    public static Builder builder() {
        return new Builder();
    }

    /** Starts a configuration from this one. */
    public Builder toBuilder() {
        Builder builder = new Builder();
        builder.settings.putAll(settings);
        return builder;
    }

    /** Returns what was set, by the setting's name. It includes the secret. */
    public Map<String, String> settings() {
        return settings;
    }

    /** Lists the names that were set, and no values, since one may be the secret. */
    @Override
    public String toString() {
        return "HorovodConfig" + new TreeSet<>(settings.keySet());
    }

    /** Collects settings. Their values are checked by {@code Horovod.init}. Not thread-safe. */
    public static final class Builder {
        private final Map<String, String> settings = new HashMap<>();

        private Builder() {}

        /** Sets this process's number in the job, from 0. */
        public Builder rank(int rank) {
            return set("HOROVOD_RANK", Integer.toString(rank));
        }

        /** Sets the number of ranks in the job. */
        public Builder size(int size) {
            return set("HOROVOD_SIZE", Integer.toString(size));
        }

        /** Sets where the ranks meet. If nothing listens there and the address is rank 0's, rank 0 does. */
        public Builder rendezvous(InetSocketAddress address) {
            return set("HOROVOD_GLOO_RENDEZVOUS_ADDR", address.getHostString())
                    .set("HOROVOD_GLOO_RENDEZVOUS_PORT", Integer.toString(address.getPort()));
        }

        /** Sets the secret that every rank of the job must prove it knows. */
        public Builder secret(String secret) {
            return set("HOROVOD_SECRET_KEY", secret);
        }

        /**
         * Pins the coordinator thread. {@code cores} is a list such as {@code "0,2,4-7"}, indexed by local rank, or
         * {@code "auto"}. Pinning needs horovod4j-native on the class path.
         */
        public Builder threadAffinity(String cores) {
            return set("HOROVOD_THREAD_AFFINITY", cores);
        }

        /** Adds a process set that exists from the start. Every rank must list the same sets in the same order. */
        public Builder processSet(int... ranks) {
            String list = IntStream.of(ranks).mapToObj(Integer::toString).collect(Collectors.joining(","));
            settings.merge("HOROVOD_PROCESS_SETS", list, (earlier, added) -> earlier + ";" + added);
            return this;
        }

        /** Sets any setting by its name, such as {@code HOROVOD_FUSION_THRESHOLD}, as the environment would. */
        public Builder set(String name, String value) {
            settings.put(requireNonNull(name, "name"), requireNonNull(value, name));
            return this;
        }

        /** Returns the configuration. */
        public HorovodConfig build() {
            return new HorovodConfig(settings);
        }
    }
}
