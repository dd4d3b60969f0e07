package io.github.horovod4j.cli;

import com.sun.jna.Function;
import com.sun.jna.Native;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Runs a command as a container does that forbids reading a process's memory: under a seccomp filter. */
final class Confined {
    private static final int PR_SET_SECCOMP = 22;
    private static final int PR_SET_NO_NEW_PRIVS = 38;
    private static final long SECCOMP_MODE_FILTER = 2;

    private Confined() {}

    /** The filter holds for this thread and what it starts. */
    public static void main(String[] command) throws Exception {
        int processVmReadv = Platform.isIntel() ? 310 : 270;
        ByteBuffer filter = ByteBuffer.allocateDirect(32).order(ByteOrder.nativeOrder());
        instruction(filter, 0x20, 0, 0); // Load the number of the call.
        instruction(filter, 0x15, 1, processVmReadv); // Skip one unless it is this.
        instruction(filter, 0x06, 0, 0x50001); // Fail with EPERM.
        instruction(filter, 0x06, 0, 0x7fff0000); // Allow.
        long[] program = {4, Pointer.nativeValue(Native.getDirectBufferPointer(filter))};
        Function prctl = Function.getFunction("c", "prctl");
        if (prctl.invokeInt(new Object[] {PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L}) != 0
                || prctl.invokeInt(new Object[] {PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program, 0L, 0L}) != 0) {
            throw new IllegalStateException("prctl failed with errno " + Native.getLastError());
        }
        System.exit(new ProcessBuilder(command).inheritIO().start().waitFor());
    }

    private static void instruction(ByteBuffer filter, int code, int skipIfFalse, int operand) {
        filter.putShort((short) code).put((byte) 0).put((byte) skipIfFalse).putInt(operand);
    }
}
