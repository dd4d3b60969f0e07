package io.github.horovod4j.kvstore;

import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.op.Completion;
import io.github.horovod4j.internal.store.CellSelection;
import io.github.horovod4j.internal.store.Store;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Gathers updates of single elements, and pushes a full batch while the next one fills. For one thread.
 *
 * <p>An update is a call on the table only once its batch has left, so {@link #flush} before a pull that must see it.
 * Each batch is one push to the {@link Mode}. A bad index or value throws {@link OperationFailedException} at once, and
 * the rest of the batch is kept. If a batch fails, the call that sends the next one throws that, or else the flush.
 */
public final class BufferedPusher implements AutoCloseable {
    static final int MAX_BATCH_SIZE = 1 << 24;

    private final Store store;
    private final Table table;
    private final Aggregator aggregator;
    private final long rowCount;
    private final long columnCount;
    private final long[] rows;
    private final long[] columns;
    private Tensor values;
    private Tensor sentValues;
    private @Nullable Completion sent;
    private int count;
    private boolean closed;

    BufferedPusher(Store store, Table table, Aggregator aggregator, int batchSize) {
        this.store = store;
        this.table = table;
        this.aggregator = aggregator;
        rowCount = table.form().rows();
        columnCount = table.form().elementsPerRow();
        rows = new long[batchSize];
        columns = new long[batchSize];
        values = Tensor.allocate(table.dataType(), batchSize);
        sentValues = Tensor.allocate(table.dataType(), batchSize);
    }

    /** Updates an element. In a vector the column is 0. */
    public void push(long row, long column, long value) {
        if (table.dataType() == DataType.INT32 && value != (int) value) {
            throw refusal(value + " does not fit INT32");
        }
        place(row, column);
        values.setLong(count, value);
        added();
    }

    /** Updates an element of a floating-point table. In a vector the column is 0. */
    public void push(long row, long column, double value) {
        if (!table.dataType().isFloatingPoint()) {
            throw refusal("the table holds " + table.dataType() + ", and " + value + " is a double");
        }
        place(row, column);
        values.setDouble(count, value);
        added();
    }

    private void place(long row, long column) {
        if (closed) {
            throw new IllegalStateException("This pusher to " + table + " has been closed.");
        }
        try {
            CellSelection.checkIndex("row", row, rowCount);
            CellSelection.checkIndex("column", column, columnCount);
        } catch (IllegalArgumentException outside) {
            throw refusal(Words.reason(outside));
        }
        rows[count] = row;
        columns[count] = column;
    }

    private OperationFailedException refusal(String why) {
        return store.refusal(Store.pushTo(table.name()), why, null);
    }

    private void added() {
        if (++count == rows.length) {
            send();
        }
    }

    /** Starts this batch, and then waits for the one before, whose tensor the next will fill. */
    private void send() {
        Cells cells = new Cells(CellSelection.listed(Arrays.copyOf(rows, count), Arrays.copyOf(columns, count)));
        Tensor batch = values.slice(0, count);
        count = 0;
        Completion before = sent;
        sent = table.startPush(cells, batch, aggregator);
        Tensor filled = values;
        values = sentValues;
        sentValues = filled;
        if (before != null) {
            store.await(before);
        }
    }

    /** Pushes what has been gathered, and waits until all of it has been applied. */
    public void flush() {
        try {
            if (count > 0) {
                send();
            }
        } finally {
            Completion last = sent;
            sent = null;
            if (last != null) {
                store.await(last);
            }
        }
    }

    /** Flushes, and takes no more. */
    @Override
    public void close() {
        closed = true;
        flush();
    }
}
