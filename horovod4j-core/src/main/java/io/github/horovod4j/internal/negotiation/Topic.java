package io.github.horovod4j.internal.negotiation;

import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import org.jspecify.annotations.Nullable;

/** A name, and what a rank means to do under it. A name that is used again keeps its topic, so comparing is cheap. */
public final class Topic {
    private final String name;
    private final Signature signature;
    private final int hash;
    private final long bytes;

    /** The number that it last travelled as, which saves a search of the cache if it still holds. */
    int numberHint;

    private boolean forgotten;

    public Topic(String name, Signature signature) {
        this.name = name;
        this.signature = signature;
        hash = 31 * name.hashCode() + signature.hashCode();
        bytes = signature.bytes();
    }

    static Topic read(WireReader in) {
        return new Topic(in.text(), Signature.read(in));
    }

    void write(WireWriter out) {
        out.text(name);
        signature.write(out);
    }

    /** Calls of one name pair up across ranks in the order they were made. Unnamed calls share the empty name. */
    public String name() {
        return name;
    }

    public Signature signature() {
        return signature;
    }

    /** Returns the size of the tensors, where all ranks agree on that, and else 0. */
    public long bytes() {
        return bytes;
    }

    /** Notes that its name has lost its seat, so the next call will make another instance. Any thread may. */
    public void forget() {
        forgotten = true;
    }

    boolean isForgotten() {
        return forgotten;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return this == other
                || (other instanceof Topic topic
                        && hash == topic.hash
                        && name.equals(topic.name)
                        && signature.equals(topic.signature));
    }

    @Override
    public int hashCode() {
        return hash;
    }
}
