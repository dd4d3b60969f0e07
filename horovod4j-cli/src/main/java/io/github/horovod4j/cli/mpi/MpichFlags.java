package io.github.horovod4j.cli.mpi;

import io.github.horovod4j.cli.error.CannotRunException;
import io.github.horovod4j.cli.text.TextFile;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The flags of MPICH's mpiexec. It passes the whole environment on by itself, and binds no rank to a core. */
final class MpichFlags {
    private static final String SSH_VARIABLE = "HYDRA_LAUNCHER_EXTRA_ARGS";

    private MpichFlags() {}

    static List<String> of(MpiOptions options) {
        MpiArguments given = options.arguments();
        List<String> flags = new ArrayList<>();
        if (!given.has("l", "prepend-rank", "prepend-pattern")) {
            flags.add("-l");
        }
        flags.addAll(List.of("-np", Integer.toString(options.rankCount())));
        options.hosts().ifPresent(hosts -> flags.addAll(List.of("-hosts", hosts.toString())));
        if (options.interfaces().isPresent() && !given.has("iface")) {
            String name = options.interfaces().get();
            if (name.contains(",") || name.contains("/")) {
                throw new CannotRunException(
                        "MPICH takes the name of one interface, not " + TextFile.quote(name) + ".");
            }
            flags.addAll(List.of("-iface", name));
        }
        options.output().folder().ifPresent(folder -> {
            flags.addAll(
                    List.of("-outfile-pattern", folder.resolve("rank.%r.stdout").toString()));
            flags.addAll(
                    List.of("-errfile-pattern", folder.resolve("rank.%r.stderr").toString()));
        });
        flags.addAll(given.words());
        return flags;
    }

    /** Returns what it takes only from its environment. */
    static Map<String, String> variables(MpiOptions options) {
        String own = options.environment().getOrDefault(SSH_VARIABLE, "");
        return options.sshFlags().isEmpty()
                ? Map.of()
                : Map.of(SSH_VARIABLE, (own + " " + String.join(" ", options.sshFlags())).strip());
    }
}
