package io.github.horovod4j.internal.negotiation;

import io.github.horovod4j.internal.wire.WireReader;
import io.github.horovod4j.internal.wire.WireWriter;

/** A name, and what a rank means to do under it. */
record Topic(String name, Signature signature) {
    static Topic read(WireReader in) {
        return new Topic(in.text(), Signature.read(in));
    }

    void write(WireWriter out) {
        out.text(name);
        signature.write(out);
    }
}
