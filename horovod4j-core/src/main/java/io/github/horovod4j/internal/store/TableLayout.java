package io.github.horovod4j.internal.store;

import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import io.github.horovod4j.tensor.DataType;
import java.util.List;

/** A table's form, and which of the servers holds which of its rows. Servers count from 0 here. */
public record TableLayout(DataType type, Shape shape, boolean cyclic, int serverCount) {
    private static final List<DataType> TYPES =
            List.of(DataType.INT32, DataType.INT64, DataType.FLOAT32, DataType.FLOAT64);
    static final long MAX_ROW_BYTES = 1L << 30;
    private static final long MAX_SHARD_BYTES = 1L << 40;

    /** Throws {@link IllegalArgumentException} for a table that no store can hold. */
    public TableLayout {
        if (!TYPES.contains(type)) {
            throw new IllegalArgumentException("a table holds one of " + TYPES + ", not " + type);
        }
        // With no rows at all, the other dimensions have not been checked.
        if (shape.withRows(1).elementCount() * type.bytes() > MAX_ROW_BYTES) {
            throw new IllegalArgumentException("a row of " + shape + " is over 1 GiB. Give the table more rows");
        }
        if (shape.elementCount() * type.bytes() / serverCount > MAX_SHARD_BYTES) {
            throw new IllegalArgumentException(type + "" + shape + " is over 1 TiB a server. Use more servers");
        }
    }

    static TableLayout read(WireReader in, int serverCount) {
        try {
            return new TableLayout(in.choice(TYPES), Shape.of(in.numbers()), in.flag(), serverCount);
        } catch (IllegalArgumentException invalid) {
            throw new MalformedMessageException(Words.reason(invalid));
        }
    }

    void write(WireWriter out) {
        out.number(TYPES.indexOf(type)).numbers(shape.toArray()).flag(cyclic);
    }

    /** Returns how many rows each range has. The last may have fewer. */
    long rangeRows() {
        return Math.max(1, (shape.rows() + serverCount - 1) / serverCount);
    }

    long rowsOn(int server) {
        return cyclic
                ? (shape.rows() + serverCount - 1 - server) / serverCount
                : Math.max(0, Math.min(rangeRows(), shape.rows() - server * rangeRows()));
    }

    @Override
    public String toString() {
        return type + "" + shape + (cyclic ? ", cyclic" : ", in ranges");
    }
}
