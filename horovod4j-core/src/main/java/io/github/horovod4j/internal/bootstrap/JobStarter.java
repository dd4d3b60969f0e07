package io.github.horovod4j.internal.bootstrap;

import io.github.horovod4j.config.HorovodConfig;
import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.membership.Placement;
import io.github.horovod4j.internal.rendezvous.Invitation;
import io.github.horovod4j.internal.runtime.Job;
import io.github.horovod4j.internal.runtime.Pinning;
import io.github.horovod4j.internal.settings.Setting;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.transport.Tuning;
import io.github.horovod4j.internal.transport.inprocess.InProcessNetwork;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Starts this process's rank of a job. */
public final class JobStarter {
    private JobStarter() {}

    public static Job start(HorovodConfig config) {
        Settings settings = Settings.of(config);
        settings.unknownNameWarnings().forEach(Log::warn);
        Optional<Integer> rank = settings.find(SettingTable.JOB_RANK);
        if (rank.isEmpty() && settings.find(SettingTable.JOB_SIZE).orElse(1) == 1) {
            return alone(settings);
        }
        int size = require(settings, SettingTable.JOB_SIZE);
        if (require(settings, SettingTable.JOB_RANK) >= size) {
            throw new IllegalArgumentException(
                    SettingTable.JOB_RANK.name() + " is " + rank.orElseThrow() + ", but a job of "
                            + SettingTable.JOB_SIZE.name() + " " + size + " has ranks 0 to " + (size - 1) + ".");
        }
        if (size == 1) {
            return alone(settings);
        }
        return TcpJobs.start(
                settings,
                new Invitation(
                        rank.orElseThrow(),
                        size,
                        require(settings, SettingTable.RENDEZVOUS_HOST),
                        require(settings, SettingTable.RENDEZVOUS_PORT),
                        require(settings, SettingTable.SECRET)));
    }

    /** Starts every rank of a job inside this JVM. Whatever a launcher says of this process is ignored. */
    public static List<Job> startInProcess(int size, HorovodConfig config) {
        SettingTable.JOB_SIZE.parse(Integer.toString(size), "in code");
        Settings settings = Settings.of(config);
        settings.unknownNameWarnings().forEach(Log::warn);
        return startInProcess(size, settings);
    }

    private static Job alone(Settings settings) {
        return startInProcess(1, settings).get(0);
    }

    private static List<Job> startInProcess(int size, Settings settings) {
        InProcessNetwork network = new InProcessNetwork(size, Tuning.MEMORY);
        return IntStream.range(0, size)
                .mapToObj(rank ->
                        Job.start(Placement.onOneHost(rank, size), settings, network.transport(rank), Pinning.NONE))
                .toList();
    }

    private static <T> T require(Settings settings, Setting<T> setting) {
        return settings.find(setting)
                .orElseThrow(() -> new IllegalArgumentException(setting.name()
                        + " is not set. A job of several ranks needs a rank, a size, a rendezvous and a secret. "
                        + "Start it with \"horovod4j run\", or give all four in the environment or a HorovodConfig."));
    }
}
