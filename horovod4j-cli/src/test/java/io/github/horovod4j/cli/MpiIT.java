package io.github.horovod4j.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.horovod4j.cli.program.Executables;
import io.github.horovod4j.cli.text.Shell;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Needs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Jobs that {@code --mpi} starts, with each MPI that is installed. They run on the test cluster, closed off. */
@Tag("cluster")
class MpiIT {
    private static final String OPEN_MPI_4 = "mpirun.openmpi";
    private static final String OPEN_MPI_5 = "Open MPI 5";
    private static final String MPICH = "mpirun.mpich";

    @TempDir
    Path folder;

    /** Returns the lines of a script that make this MPI's the first {@code mpirun}. */
    private static String choose(String mpi) {
        String patience = "export HOROVOD_START_TIMEOUT=120\n";
        if (mpi.equals(OPEN_MPI_5)) {
            Path bin = Checkout.ROOT.resolve(".ci/mpi/openmpi5/bin");
            // Only micromamba can install it, so without that even a run that forbids skips goes on.
            assumeTrue(Files.exists(bin) || Executables.onPath("micromamba").isPresent(), "needs micromamba");
            Needs.that(Files.exists(bin), "Open MPI 5, from .ci/install-mpi");
            return patience + "PATH=" + Shell.quote(bin.toString()) + ":$PATH\n";
        }
        // MPICH 4.0 can hang in MPI_Finalize on UCX's TCP. These hosts share a kernel, so UCX can do without it.
        return patience + "mkdir /run/bin; ln -s " + Needs.program(mpi) + " /run/bin/mpirun; PATH=/run/bin:$PATH\n"
                + "export UCX_TLS=sm,self\n";
    }

    private void writeProgram() throws IOException {
        Jars.write(folder.resolve("app.jar"), Map.of("Main-Class", PlaceProgram.class.getName()), PlaceProgram.class);
    }

    @ParameterizedTest
    @ValueSource(strings = {OPEN_MPI_4, OPEN_MPI_5, MPICH})
    void trainsAcrossHosts(String mpi) throws Exception {
        Cluster cluster = mpi.equals(MPICH) ? new Cluster(folder) : new Cluster(folder, "--awkward");
        Cluster.Result result = cluster.succeed(choose(mpi) + """
                horovod4jrun -np 4 -H node1:1,node2:2,node3:1 --mpi --log-level debug -J-XX:TieredStopAtLevel=1 \\
                    --example classifier --epochs 10
                """);
        Cluster.assertTrained(result);
        assertThat(result.err()).contains("rank 3 calls " + (mpi.equals(MPICH) ? "MPICH" : "Open MPI v"));
    }

    @ParameterizedTest
    @ValueSource(strings = {OPEN_MPI_4, OPEN_MPI_5})
    void turnsSingleCopyOffWhereItIsForbidden(String mpi) throws Exception {
        writeProgram();
        String confined = Shell.join(Child.briefJava(Confined.class));
        Cluster.Result result = new Cluster(folder).succeed(choose(mpi) + confined + """
                 horovod4jrun -np 2 --mpi --verbose -J-XX:TieredStopAtLevel=1 -J-Dcpu=1 app.jar : -mca 'a  b' ''
                """);
        assertThat(result.out().lines())
                .hasSize(2)
                .allMatch(line -> line.endsWith("2 ranks on mpi, extra false, [:, -mca, a  b, ]"));
        assertThat(result.err())
                .containsOnlyOnce(mpi.equals(OPEN_MPI_5) ? "smsc '^cma'" : "btl_vader_single_copy_mechanism none")
                .doesNotContain("Read -1");
    }

    @ParameterizedTest
    @ValueSource(strings = {OPEN_MPI_4, OPEN_MPI_5})
    void runsWhenTheUserRepeatsAParameterAndTheOperatorNamesTheHosts(String mpi) throws Exception {
        Cluster.Result result = new Cluster(folder).succeed(choose(mpi) + """
                printf 'node2 slots=1\\nnode3 slots=1\\n' >hosts
                export OMPI_MCA_orte_default_hostfile=$PWD/hosts OMPI_MCA_btl_vader_single_copy_mechanism=none
                twice='-mca btl_vader_single_copy_mechanism none'
                horovod4jrun -np 2 --mpi-args "$twice $twice --mca pml ob1" -p 22 hostname
                """);
        assertThat(result.out().lines())
                .map(line -> line.replaceAll(".*:", "").strip())
                .containsExactlyInAnyOrder("node2", "node3");
    }

    @Test
    void givesMpirunsExitCodeAndLeavesNothingAfterSigkill() throws Exception {
        new Cluster(folder).succeed(choose(OPEN_MPI_4) + """
                horovod4jrun -H node2 --mpi bash -c 'exit 7' && exit 1 || (($? == 7))
                horovod4jrun -H node1,node2,node3 --mpi sleep 601 & launcher=$!
                await '(($(count "^sleep 601") == 3))'
                kill -KILL $launcher
                await '(($(count "sleep 601|orted") == 0))'
                """);
    }

    @Test
    void outputThatCannotBeWrittenFailsTheCommand() throws Exception {
        Cluster.Result result = new Cluster(folder)
                .succeed(choose(OPEN_MPI_4) + "horovod4jrun -np 1 --mpi echo lost >/dev/full || echo \"code $?\"");
        assertThat(result.out()).contains("code 1");
        assertThat(result.err()).contains("cannot write to standard output");
    }
}
