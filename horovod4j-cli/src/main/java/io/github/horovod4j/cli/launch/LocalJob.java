package io.github.horovod4j.cli.launch;

import io.github.horovod4j.Rendezvous;
import io.github.horovod4j.cli.output.Console;
import io.github.horovod4j.internal.membership.Placement;
import io.github.horovod4j.internal.settings.SettingTable;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A job whose ranks all run on this host, and meet on loopback. */
public final class LocalJob {
    private LocalJob() {}

    /** Runs {@code command} once for each rank. Returns 0, or the exit code of the rank that failed first. */
    public static int run(List<String> command, int size, Console console) throws IOException, InterruptedException {
        try (Rendezvous rendezvous = Rendezvous.open()) {
            return new Supervisor(console).run(size, rank -> {
                Map<String, String> environment = environment(rendezvous, Placement.onOneHost(rank, size));
                return RankProcess.start(rank, command, environment, console);
            });
        }
    }

    /** The secret travels here, where other users cannot read it, and never on a command line. */
    private static Map<String, String> environment(Rendezvous rendezvous, Placement placement) {
        Map<String, String> environment = new HashMap<>(
                rendezvous.config(placement.rank(), placement.size()).settings());
        environment.put(SettingTable.LOCAL_RANK.name(), Integer.toString(placement.localRank()));
        environment.put(SettingTable.LOCAL_SIZE.name(), Integer.toString(placement.localSize()));
        environment.put(SettingTable.CROSS_RANK.name(), Integer.toString(placement.crossRank()));
        environment.put(SettingTable.CROSS_SIZE.name(), Integer.toString(placement.crossSize()));
        return environment;
    }
}
