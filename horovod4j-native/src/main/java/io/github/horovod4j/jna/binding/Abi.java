package io.github.horovod4j.jna.binding;

import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import io.github.horovod4j.internal.bootstrap.membership.Launcher.Family;

/**
 * What a C program would take from its family's {@code mpi.h}.
 *
 * @param statusSourceOffsetBytes where a status holds the sender's rank; the tag follows it
 */
record Abi(
        Family family,
        int handleBytes,
        long commWorld,
        long byteType,
        long int64Type,
        long sumOp,
        long errorsReturn,
        long inPlace,
        int anySource,
        int tagBoundKey,
        int statusSourceOffsetBytes) {
    static final int ANY_TAG = -1;

    /** Shared by MVAPICH, Intel MPI and Cray MPICH. */
    private static final Abi MPICH = new Abi(
            Family.MPICH,
            Integer.BYTES,
            0x44000000,
            0x4c00010d,
            0x4c00083a,
            0x58000003,
            0x54000001,
            -1,
            -2,
            0x64400001,
            8);

    /** Open MPI's handles are the addresses of its globals, so a library without those is taken for MPICH. */
    static Abi of(NativeLibrary library) {
        try {
            return new Abi(
                    Family.OPEN_MPI,
                    Long.BYTES,
                    addressOf(library, "ompi_mpi_comm_world"),
                    addressOf(library, "ompi_mpi_byte"),
                    addressOf(library, "ompi_mpi_int64_t"),
                    addressOf(library, "ompi_mpi_op_sum"),
                    addressOf(library, "ompi_mpi_errors_return"),
                    1,
                    -1,
                    0,
                    0);
        } catch (UnsatisfiedLinkError notOpenMpi) {
            return MPICH;
        }
    }

    private static long addressOf(NativeLibrary library, String global) {
        return Pointer.nativeValue(library.getGlobalVariableAddress(global));
    }
}
