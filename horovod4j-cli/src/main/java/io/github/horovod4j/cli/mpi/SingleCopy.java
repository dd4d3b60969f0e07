package io.github.horovod4j.cli.mpi;

import com.sun.jna.Function;
import com.sun.jna.Memory;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Tells whether a process may read another's memory, as Open MPI does to save a copy. Where that is forbidden, as in
 * many containers, it prints an error for every large message.
 */
public final class SingleCopy {
    private static final Path PTRACE_SCOPE = Path.of("/proc/sys/kernel/yama/ptrace_scope");
    private static final int CAP_SYS_PTRACE = 19;

    private SingleCopy() {}

    /** Answers for another host. */
    public static void main(String[] arguments) throws IOException {
        System.out.println(isPermitted());
    }

    public static boolean isPermitted() throws IOException {
        if (!Files.exists(PTRACE_SCOPE)) {
            return canReadOwnMemory();
        }
        int scope = Integer.parseInt(Files.readAllLines(PTRACE_SCOPE).get(0));
        return yamaPermits(scope, Files.readAllLines(Path.of("/proc/self/status"))) && canReadOwnMemory();
    }

    /** At scope 1, Open MPI's processes grant each other the right. At 2 it takes a capability, and 3 forbids it. */
    static boolean yamaPermits(int scope, List<String> status) {
        boolean capable = status.stream()
                .filter(line -> line.startsWith("CapEff:"))
                .anyMatch(line ->
                        new BigInteger(line.substring("CapEff:".length()).strip(), 16).testBit(CAP_SYS_PTRACE));
        return scope <= 1 || (scope == 2 && capable);
    }

    /** A seccomp filter forbids the call itself, even on oneself. Where it cannot be tried, Open MPI decides. */
    private static boolean canReadOwnMemory() {
        try {
            if (!Platform.isLinux() || !Platform.is64Bit()) {
                return true;
            }
            Function read = NativeLibrary.getInstance(Platform.C_LIBRARY_NAME).getFunction("process_vm_readv");
            try (Memory oneByte = new Memory(1)) {
                long[] range = {Pointer.nativeValue(oneByte), 1};
                int self = (int) ProcessHandle.current().pid();
                return read.invokeLong(new Object[] {self, range, 1L, range, 1L, 0L}) == 1;
            }
        } catch (LinkageError noJna) {
            return true;
        }
    }
}
