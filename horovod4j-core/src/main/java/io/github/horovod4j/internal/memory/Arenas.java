package io.github.horovod4j.internal.memory;

import java.lang.reflect.Method;
import java.nio.Buffer;
import java.util.function.Predicate;

/** What Java 17 cannot ask of a buffer from a later Java's {@code Arena}. */
public final class Arenas {
    private static final Predicate<Buffer> CONFINED = confinementTest();

    private Arenas() {}

    /** Tells whether only one thread may touch the buffer. */
    public static boolean isConfined(Buffer buffer) {
        return buffer.isDirect() && CONFINED.test(buffer);
    }

    private static Predicate<Buffer> confinementTest() {
        try {
            Class<?> segment = Class.forName("java.lang.foreign.MemorySegment");
            Method ofBuffer = segment.getMethod("ofBuffer", Buffer.class);
            Method isAccessibleBy = segment.getMethod("isAccessibleBy", Thread.class);
            Thread neverStarted = new Thread(null, () -> {}, "hvd-other", 0, false);
            return buffer -> {
                try {
                    return !(boolean) isAccessibleBy.invoke(ofBuffer.invoke(null, buffer), neverStarted);
                } catch (ReflectiveOperationException e) {
                    throw new LinkageError("MemorySegment has changed.", e);
                }
            };
        } catch (ReflectiveOperationException noArenas) {
            return buffer -> false;
        }
    }
}
