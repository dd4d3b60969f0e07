package io.github.horovod4j.cli.options;

import io.github.horovod4j.internal.settings.Setting;
import io.github.horovod4j.internal.settings.SettingTable;
import java.util.List;
import java.util.function.UnaryOperator;

/** Every flag and config key of horovodrun that does not choose hosts or a way to reach them. */
final class FlagTable {
    private static final Flag INTERFACES =
            sets("--network-interface|--network-interfaces NAME,...", "", SettingTable.INTERFACES);
    private static final Flag START_TIMEOUT = sets("--start-timeout SECONDS", "", SettingTable.START_TIMEOUT);

    static final List<Flag> NETWORK_FLAGS = List.of(INTERFACES, START_TIMEOUT);

    static final List<Flag> FLAGS = List.of(
            Flag.of(
                    "--mpi/--gloo",
                    "",
                    new Flag.Sets(
                            SettingTable.CPU_OPERATIONS,
                            on -> Boolean.parseBoolean(on) ? "mpi" : "tcp",
                            "",
                            "Start the ranks with mpirun, and use MPI. The default is TCP.")),
            sets(" NAME", "controller", SettingTable.CPU_OPERATIONS),
            INTERFACES,
            START_TIMEOUT,
            sets(
                    "--gloo-timeout-seconds SECONDS",
                    "library_options.gloo_timeout_seconds",
                    SettingTable.CONNECT_TIMEOUT),
            Flag.of(
                    "--fusion-threshold-mb MIB",
                    "params.fusion_threshold_mb",
                    new Flag.Sets(
                            SettingTable.FUSION_THRESHOLD,
                            FlagTable::mebibytesToBytes,
                            "a whole number of MiB, 0 or more",
                            "Sets HOROVOD_FUSION_THRESHOLD, in MiB.")),
            sets("--cycle-time-ms MILLIS", "params.cycle_time_ms", SettingTable.CYCLE_TIME),
            sets("--cache-capacity N", "params.cache_capacity", SettingTable.CACHE_CAPACITY),
            sets(orNo("hierarchical-allreduce"), "params.hierarchical_allreduce", SettingTable.HIERARCHICAL_ALLREDUCE),
            sets(orNo("autotune"), "autotune.enabled", SettingTable.AUTOTUNE),
            sets("--autotune-log-file FILE", "autotune.log_file", SettingTable.AUTOTUNE_LOG),
            sets("--autotune-warmup-samples N", "autotune.warmup_samples", SettingTable.AUTOTUNE_WARMUP_SAMPLES),
            sets("--autotune-steps-per-sample N", "autotune.steps_per_sample", SettingTable.AUTOTUNE_STEPS_PER_SAMPLE),
            sets(
                    "--autotune-bayes-opt-max-samples N",
                    "autotune.bayes_opt_max_samples",
                    SettingTable.AUTOTUNE_MAX_SAMPLES),
            sets("--timeline-filename FILE", "timeline.filename", SettingTable.TIMELINE),
            sets(orNo("timeline-mark-cycles"), "timeline.mark_cycles", SettingTable.TIMELINE_MARK_CYCLES),
            clears(orNo("stall-check"), "stall_check.enabled", SettingTable.STALL_CHECK_DISABLE),
            sets(
                    "--stall-check-warning-time-seconds SECONDS",
                    "stall_check.warning_time_seconds",
                    SettingTable.STALL_CHECK_TIME),
            sets(
                    "--stall-check-shutdown-time-seconds SECONDS",
                    "stall_check.shutdown_time_seconds",
                    SettingTable.STALL_SHUTDOWN_TIME),
            sets("--thread-affinity CORES", "library_options.thread_affinity", SettingTable.THREAD_AFFINITY),
            sets("--ccl-bgt-affinity CORE", "library_options.ccl_bgt_affinity", SettingTable.CCL_BGT_AFFINITY),
            sets("--log-level LEVEL", "logging.level", SettingTable.LOG_LEVEL),
            clears(
                    "--log-with-timestamp|--no-log-hide-timestamp/--log-without-timestamp|--log-hide-timestamp",
                    "logging.with_timestamp",
                    SettingTable.LOG_HIDE_TIME),
            sets("", "logging.hide_timestamp", SettingTable.LOG_HIDE_TIME),
            ignored(orNo("hierarchical-allgather"), "params.hierarchical_allgather", "allgather has no such form here"),
            ignored(orNo("torus-allreduce"), "params.torus_allreduce", "it is for GPUs"),
            ignored("--num-nccl-streams N", "library_options.num_nccl_streams", "it is for GPUs"),
            ignored(
                    "--autotune-gaussian-process-noise X",
                    "autotune.gaussian_process_noise",
                    "autotune fits no Gaussian process"),
            ignored(
                    orNo("mpi-threads-disable"),
                    "library_options.mpi_threads_disable",
                    "one thread makes all MPI calls anyway"),
            ignored("--tcp", "", "it is for NCCL and Spectrum MPI. For the TCP back end, give --gloo"),
            ignored("--disable-cache", "", "hosts are checked at every start"),
            Flag.of("--jsrun", "", new Flag.Refused("LSF's jsrun is not supported. Give --hostfile, or use mpirun")),
            sets("--elastic-timeout SECONDS", "", SettingTable.ELASTIC_TIMEOUT));

    private FlagTable() {}

    private static String orNo(String name) {
        return "--" + name + "/--no-" + name;
    }

    private static Flag sets(String syntax, String key, Setting<?> setting) {
        String help = "Sets " + setting.name() + ".";
        return Flag.of(
                syntax,
                key,
                new Flag.Sets(setting, text -> text, setting.syntax().expected(), help));
    }

    /** For a switch that is on when its setting is off. */
    private static Flag clears(String syntax, String key, Setting<Boolean> setting) {
        UnaryOperator<String> not = on -> Boolean.toString(!Boolean.parseBoolean(on));
        return Flag.of(syntax, key, new Flag.Sets(setting, not, "", "Clears " + setting.name() + "."));
    }

    private static Flag ignored(String syntax, String key, String reason) {
        return Flag.of(syntax, key, new Flag.Ignored(reason));
    }

    private static String mebibytesToBytes(String text) {
        return Long.toString(Math.multiplyExact(Long.parseLong(text), 1 << 20));
    }
}
