package io.github.horovod4j.fuzz;

import com.sun.management.ThreadMXBean;
import io.github.horovod4j.internal.bootstrap.rendezvous.SetupFuzzer;
import io.github.horovod4j.internal.engine.ControlFuzzer;
import io.github.horovod4j.internal.transport.net.ConnectionFuzzer;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** A group of decoders. Each must accept its input or refuse it with a named cause, and throw nothing else. */
public enum FuzzTarget {
    CONTROL(ControlFuzzer::run, ControlFuzzer::samples),
    CONNECTION(ConnectionFuzzer::run, ConnectionFuzzer::samples),
    SETUP(SetupFuzzer::run, SetupFuzzer::samples);

    /** Covers an engine's tiles, and the scratch of one operation. */
    private static final long FIXED_ALLOWANCE_BYTES = 4 << 20;

    /** Two bytes can ask for a whole step of an engine, with its heartbeats and deadlines. */
    private static final long ALLOWANCE_PER_BYTE = 32 << 10;

    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    private final Predicate<FuzzInput> decoders;
    private final Supplier<List<byte[]>> samples;

    FuzzTarget(Predicate<FuzzInput> decoders, Supplier<List<byte[]>> samples) {
        this.decoders = decoders;
        this.samples = samples;
    }

    /** Returns sound inputs. Production code writes them, so they follow any change of the protocol. */
    List<byte[]> samples() {
        return samples.get();
    }

    /** Returns whether the input was accepted. */
    boolean run(byte[] input) {
        long allocatedBytes = 0;
        // The first attempt may be charged for loading classes.
        for (int attempt = 0; attempt < 2; attempt++) {
            long before = THREADS.getCurrentThreadAllocatedBytes();
            boolean accepted = decoders.test(new FuzzInput(input));
            allocatedBytes = THREADS.getCurrentThreadAllocatedBytes() - before;
            if (allocatedBytes <= FIXED_ALLOWANCE_BYTES + ALLOWANCE_PER_BYTE * input.length) {
                return accepted;
            }
        }
        throw new AssertionError(input.length + " bytes of input allocated " + allocatedBytes);
    }
}
