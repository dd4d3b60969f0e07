package io.github.horovod4j.jna.linux;

import com.sun.jna.FunctionMapper;
import com.sun.jna.LastErrorException;
import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The C library's functions. {@code schedSetaffinity} is {@code sched_setaffinity}. */
final class Libc {
    /** Why these functions cannot be called, or empty if they can. */
    static final Optional<String> OBSTACLE = link();

    private Libc() {}

    private static Optional<String> link() {
        try {
            if (!Platform.isLinux() || !Platform.is64Bit()) {
                return Optional.of("this is not 64-bit Linux");
            }
            FunctionMapper names = (library, method) ->
                    method.getName().replaceAll("([A-Z])", "_$1").toLowerCase(Locale.ROOT);
            Native.register(
                    Libc.class,
                    NativeLibrary.getInstance(Platform.C_LIBRARY_NAME, Map.of(Library.OPTION_FUNCTION_MAPPER, names)));
            return Optional.empty();
        } catch (LinkageError e) {
            return Optional.of("JNA does not load (" + e + ")");
        }
    }

    static native int schedSetaffinity(int threadId, long maskBytes, long[] mask) throws LastErrorException;

    static native int setenv(String name, String value, int overwrite) throws LastErrorException;

    static native int sigaction(int signal, long @Nullable [] action, long @Nullable [] oldAction)
            throws LastErrorException;
}
