package io.github.horovod4j.cli;

import io.github.horovod4j.cli.doctor.Doctor;
import io.github.horovod4j.cli.doctor.HostReport;
import io.github.horovod4j.cli.hosts.HostList;
import io.github.horovod4j.cli.options.SettingChoices;
import io.github.horovod4j.cli.options.SettingFlags;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code horovod4j doctor}. */
@Command(
        name = "doctor",
        description = "Check this host, or several and the links between them, and say how to mend what is wrong.",
        sortOptions = false)
final class DoctorCommand implements Callable<Integer> {
    @Spec
    CommandSpec spec = CommandSpec.create();

    @Mixin
    HostFlags hostFlags = new HostFlags();

    @Option(
            names = {"-cb", "--check-build"},
            description = "The short form: show what can be used on this host.")
    boolean checkBuild;

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (checkBuild) {
            return checkBuild(spec);
        }
        Doctor doctor = new Doctor(System.out);
        Optional<HostList> hosts = hostFlags.hosts(1);
        if (hosts.isEmpty()) {
            doctor.examineThisHost();
        } else {
            SettingChoices choices = SettingFlags.read(spec.commandLine().getParseResult(), null);
            doctor.examine(
                    hosts.get().withThisHostOnce().withOneSlotEach(),
                    hostFlags.ssh(choices.settings()),
                    hostFlags.copiesJars,
                    choices.variables());
        }
        return doctor.conclude() ? ExitCode.OK : ExitCode.SOFTWARE;
    }

    static int checkBuild(CommandSpec command) throws IOException, InterruptedException {
        PrintWriter out = command.commandLine().getOut();
        out.print(HostReport.ofThisHost().checklist());
        out.flush();
        return ExitCode.OK;
    }
}
