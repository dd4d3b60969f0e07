package io.github.horovod4j.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.Rendezvous;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Collectors;

/** The ranks of a job as real processes, started with nothing but a rendezvous and the environment. */
public final class ProcessJob implements AutoCloseable {
    private final Rendezvous rendezvous = Rendezvous.open();
    private final List<Child> ranks = new ArrayList<>();

    public ProcessJob(int size, Map<String, String> settings, List<String> command) {
        this(size, rank -> settings, command);
    }

    public ProcessJob(int size, IntFunction<Map<String, String>> settings, List<String> command) {
        for (int rank = 0; rank < size; rank++) {
            Map<String, String> environment =
                    new HashMap<>(rendezvous.config(rank, size).settings());
            environment.put("HOROVOD_START_TIMEOUT", "120");
            environment.putAll(settings.apply(rank));
            ranks.add(Child.start(command, environment));
        }
    }

    public Child rank(int rank) {
        return ranks.get(rank);
    }

    public List<Child> ranks() {
        return ranks;
    }

    public String output() {
        return ranks.stream().map(Child::output).collect(Collectors.joining());
    }

    public ProcessJob awaitSuccess() throws InterruptedException {
        for (Child rank : ranks) {
            assertThat(rank.awaitExit()).as(this::output).isZero();
        }
        return this;
    }

    @Override
    public void close() throws IOException {
        for (Child rank : ranks) {
            rank.close();
        }
        rendezvous.close();
    }
}
