package io.github.horovod4j.internal.store;

import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.tensor.Tensor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Some cells of a table, and how they are partitioned among its servers. */
public abstract sealed class CellSelection {
    public static final CellSelection ALL = new Range(0, 0, true);

    private CellSelection() {}

    public static CellSelection range(long from, long to) {
        return new Range(from, to, false);
    }

    /** Selects whole rows, or with {@code columns} one element of each. The arrays are not copied. */
    public static CellSelection listed(long[] rows, long @Nullable [] columns) {
        return new Listed(rows, columns);
    }

    /** Throws {@link IllegalArgumentException} unless {@code index} is below {@code count}. */
    public static void checkIndex(String axis, long index, long count) {
        if (index < 0 || index >= count) {
            throw new IllegalArgumentException(
                    axis + " " + index + " is out of range: the table has " + count + " " + axis + "s");
        }
    }

    /** Returns the shape of the cells' values, or throws {@link IllegalArgumentException} if the table lacks one. */
    abstract Shape shapeIn(Shape table);

    /** Returns a slice for each server. */
    abstract List<Slice> partition(TableLayout layout);

    final boolean mayRepeat() {
        return this instanceof Listed;
    }

    /** Returns the same push with each cell once, and the sum of its values. */
    Merged merge(Tensor values, Shape table) {
        return new Merged(this, values);
    }

    record Merged(CellSelection cells, Tensor values) {}

    private static final class Range extends CellSelection {
        private final long from;
        private final long to;
        private final boolean whole;

        Range(long from, long to, boolean whole) {
            this.from = from;
            this.to = to;
            this.whole = whole;
        }

        @Override
        Shape shapeIn(Shape table) {
            if (from < 0 || from > to || to > table.rows()) {
                throw new IllegalArgumentException(
                        "rows " + from + " to " + to + " are out of range: the table has " + table.rows() + " rows");
            }
            return whole ? table : table.withRows(to - from);
        }

        @Override
        List<Slice> partition(TableLayout layout) {
            long end = whole ? layout.shape().rows() : to;
            return IntStream.range(0, layout.serverCount())
                    .mapToObj(server ->
                            layout.cyclic() ? cyclicSlice(layout, server, end) : rangeSlice(layout, server, end))
                    .toList();
        }

        private Slice rangeSlice(TableLayout layout, int server, long end) {
            long width = layout.shape().elementsPerRow();
            long base = server * layout.rangeRows();
            long first = Math.max(from, base);
            long count = Math.max(0, Math.min(end, base + layout.rangeRows()) - first);
            return new Slice(1, count * width, run -> (first - from) * width, run -> (first - base) * width);
        }

        private Slice cyclicSlice(TableLayout layout, int server, long end) {
            long width = layout.shape().elementsPerRow();
            long stride = layout.serverCount();
            long first = from + Math.floorMod(server - from, stride);
            long firstInShard = first / stride;
            return new Slice(
                    Math.max(0, end - first + stride - 1) / stride,
                    width,
                    run -> (first - from + run * stride) * width,
                    run -> (firstInShard + run) * width);
        }
    }

    private static final class Listed extends CellSelection {
        private final long[] rows;
        private final long @Nullable [] columns;

        Listed(long[] rows, long @Nullable [] columns) {
            this.rows = rows;
            this.columns = columns;
        }

        private long column(int position) {
            return columns == null ? 0 : columns[position];
        }

        @Override
        Shape shapeIn(Shape table) {
            long rowCount = table.rows();
            for (long row : rows) {
                checkIndex("row", row, rowCount);
            }
            if (columns == null) {
                return table.withRows(rows.length);
            }
            if (columns.length != rows.length) {
                throw new IllegalArgumentException(
                        "it has " + rows.length + " rows for " + columns.length + " columns. Give one of each");
            }
            long width = table.elementsPerRow();
            for (long column : columns) {
                checkIndex("column", column, width);
            }
            return Shape.of(rows.length);
        }

        @Override
        List<Slice> partition(TableLayout layout) {
            long width = layout.shape().elementsPerRow();
            long divisor = layout.cyclic() ? layout.serverCount() : layout.rangeRows();
            int[] owners = new int[rows.length];
            long[] inShard = new long[rows.length];
            int[] starts = new int[layout.serverCount() + 1];
            for (int i = 0; i < rows.length; i++) {
                long quotient = rows[i] / divisor;
                long remainder = rows[i] - quotient * divisor;
                owners[i] = (int) (layout.cyclic() ? remainder : quotient);
                inShard[i] = (layout.cyclic() ? quotient : remainder) * width + column(i);
                starts[owners[i] + 1]++;
            }
            // A counting sort by server, which keeps the order in which a repeated cell's values were given.
            for (int server = 0; server < layout.serverCount(); server++) {
                starts[server + 1] += starts[server];
            }
            int[] next = starts.clone();
            int[] order = new int[rows.length];
            for (int i = 0; i < rows.length; i++) {
                order[next[owners[i]]++] = i;
            }
            long runLength = columns == null ? width : 1;
            return IntStream.range(0, layout.serverCount())
                    .mapToObj(server -> new Slice(
                            starts[server + 1] - starts[server],
                            runLength,
                            run -> order[starts[server] + (int) run] * runLength,
                            run -> inShard[order[starts[server] + (int) run]]))
                    .toList();
        }

        @Override
        Merged merge(Tensor values, Shape table) {
            long width = table.elementsPerRow();
            Map<Long, Integer> places = new HashMap<>();
            int[] placeOf = new int[rows.length];
            for (int i = 0; i < rows.length; i++) {
                placeOf[i] = places.computeIfAbsent(rows[i] * width + column(i), unused -> places.size());
            }
            if (places.size() == rows.length || width == 0) {
                return new Merged(this, values);
            }
            long runLength = columns == null ? width : 1;
            long[] keptRows = new long[places.size()];
            long[] keptColumns = new long[places.size()];
            Tensor sums = ElementRuns.zeros(values.dataType(), Shape.of(places.size(), runLength));
            for (int i = 0; i < rows.length; i++) {
                keptRows[placeOf[i]] = rows[i];
                keptColumns[placeOf[i]] = column(i);
                for (long j = 0; j < runLength; j++) {
                    long at = placeOf[i] * runLength + j;
                    sums.setDouble(at, sums.getDouble(at) + values.getDouble(i * runLength + j));
                }
            }
            return new Merged(new Listed(keptRows, columns == null ? null : keptColumns), sums);
        }
    }

    /**
     * One server's part of a call, as runs of equal length.
     *
     * @param inTensor where each run starts in the caller's tensor
     * @param inShard where it starts in the server's memory
     */
    record Slice(long runCount, long runLength, LongUnaryOperator inTensor, LongUnaryOperator inShard) {
        boolean isEmpty() {
            return runCount == 0 || runLength == 0;
        }
    }
}
