package io.github.horovod4j.internal.settings;

/** The ports from {@code low} to {@code high}, both included. */
public record PortRange(int low, int high) {
    /** Port 0 leaves the choice to the system. */
    public static final PortRange ANY = only(0);

    public static PortRange only(int port) {
        return new PortRange(port, port);
    }

    public int count() {
        return high - low + 1;
    }

    @Override
    public String toString() {
        return low + "-" + high;
    }
}
