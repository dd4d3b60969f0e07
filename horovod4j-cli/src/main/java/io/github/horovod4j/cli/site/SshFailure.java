package io.github.horovod4j.cli.site;

import io.github.horovod4j.cli.error.CannotRunException;
import io.github.horovod4j.cli.hosts.Host;
import java.util.List;

/** What ssh said when it could not log in, and what to do about it. */
record SshFailure(String said) {
    private record Cause(String sign, boolean mayPass, String remedy) {}

    private static final String WAIT = " With --start-timeout it is tried again for that long.";

    private static final List<Cause> CAUSES = List.of(
            new Cause("Could not resolve", true, "Check its spelling." + WAIT),
            new Cause("Connection refused", true, "Start sshd there, or give its port with --ssh-port." + WAIT),
            new Cause("connect to host", true, "Check that it is up, and that no firewall is in the way." + WAIT),
            new Cause("kex_exchange_identification", true, "Check that sshd is ready there." + WAIT),
            new Cause("banner exchange", true, "Check that sshd is ready there." + WAIT),
            new Cause("Permission denied", false, "Install your key with ssh-copy-id, or give --ssh-identity-file."),
            new Cause("Host key verification", false, "If its new key is genuine, forget the old with ssh-keygen -R."),
            new Cause("bash: not found", false, "Install bash there."),
            new Cause("", false, "Make \"ssh HOST bash\" work, with no prompt."));

    /** Tells whether the host may only be late in coming up. */
    boolean mayPass() {
        return cause().mayPass;
    }

    CannotRunException at(Host host) {
        String lastLine = said.strip().lines().reduce((first, second) -> second).orElse("it hung up");
        return new CannotRunException("cannot reach " + host.name() + " by ssh ("
                + lastLine.replaceAll("^ssh: |\\.$", "") + "). " + cause().remedy);
    }

    private Cause cause() {
        return CAUSES.stream()
                .filter(cause -> said.contains(cause.sign))
                .findFirst()
                .orElseThrow();
    }
}
