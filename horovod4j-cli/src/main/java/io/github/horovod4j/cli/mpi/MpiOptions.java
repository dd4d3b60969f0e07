package io.github.horovod4j.cli.mpi;

import io.github.horovod4j.cli.error.CannotRunException;
import io.github.horovod4j.cli.hosts.HostList;
import io.github.horovod4j.cli.output.OutputStyle;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What any MPI's launcher is to do.
 *
 * @param hosts each with as many slots as it gets ranks, or empty if the user has told mpirun directly
 * @param sshFlags the user's port and identity file
 * @param interfaces the user's names or subnets, with commas between them
 * @param environment mpirun's
 */
public record MpiOptions(
        int rankCount,
        Optional<HostList> hosts,
        MpiArguments arguments,
        List<String> sshFlags,
        Optional<String> interfaces,
        OutputStyle output,
        Map<String, String> environment) {
    public MpiOptions {
        if (hosts.stream()
                .flatMap(list -> list.all().stream())
                .anyMatch(host -> host.name().contains(":"))) {
            throw new CannotRunException("mpirun takes no IPv6 address for a host. Give its name, or leave out --mpi.");
        }
        if (sshFlags.stream().anyMatch(flag -> flag.matches("(?s).*\\s.*"))) {
            throw new CannotRunException("mpirun cannot pass on an identity file with a space in its path. Move it, or "
                    + "name it in ~/.ssh/config.");
        }
    }

    /** Returns the hosts to check first, which is none if mpirun may reach them in a way that we cannot. */
    public Optional<HostList> checkableHosts() {
        return hosts.filter(list -> list.isAllLocal() || !arguments.choosesLauncher(environment));
    }

    boolean isOnThisHostAlone() {
        return hosts.filter(HostList::isAllLocal).isPresent();
    }
}
