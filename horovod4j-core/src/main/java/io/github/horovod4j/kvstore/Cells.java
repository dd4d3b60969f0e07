package io.github.horovod4j.kvstore;

import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.store.PushPull;
import io.github.horovod4j.tensor.Tensor;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The part of a table that a call is about. <i>Rows</i> are the slices of the first dimension, so those of a vector are
 * its elements. Indices may come in any order and repeat, and the call that uses them checks them. Immutable.
 */
public final class Cells {
    private static final Cells ALL = new Cells(0, 0, null, null);

    // A range, unless the rows are listed.
    private final long from;
    private final long to;
    private final long @Nullable [] rows;
    private final long @Nullable [] columns;

    record Merged(Cells cells, Tensor values) {}

    /** The arrays are not copied. */
    Cells(long from, long to, long @Nullable [] rows, long @Nullable [] columns) {
        this.from = from;
        this.to = to;
        this.rows = rows;
        this.columns = columns;
    }

    /** Selects the whole table, whose values have its shape. */
    public static Cells all() {
        return ALL;
    }

    /** Selects rows, whose values have the table's shape but for the first dimension. */
    public static Cells rows(long... indices) {
        return new Cells(0, 0, indices.clone(), null);
    }

    /** Selects the rows {@code from} (inclusive) to {@code to} (exclusive). */
    public static Cells rowRange(long from, long to) {
        return new Cells(from, to, null, null);
    }

    /** Selects the element {@code columns[i]} of the row {@code rows[i]}, for each i. The values have one dimension. */
    public static Cells elements(long[] rows, long[] columns) {
        return new Cells(0, 0, rows.clone(), columns.clone());
    }

    /** Returns the shape of the cells' values, or throws {@link IllegalArgumentException} if the table lacks one. */
    Shape shapeIn(Shape table) {
        if (rows == null) {
            if (from < 0 || from > to || to > table.rows()) {
                throw new IllegalArgumentException(
                        "rows " + from + " to " + to + " are out of range: the table has " + table.rows() + " rows");
            }
            return equals(ALL) ? table : table.withRows(to - from);
        }
        for (long row : rows) {
            checkIndex("row", row, table.rows());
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

    static void checkIndex(String axis, long index, long count) {
        if (index < 0 || index >= count) {
            throw new IllegalArgumentException(
                    axis + " " + index + " is out of range: the table has " + count + " " + axis + "s");
        }
    }

    List<PushPull.Slice> slicesIn(TableLayout layout) {
        return rows == null
                ? layout.slicesOfRange(from, equals(ALL) ? layout.shape().rows() : to)
                : layout.slicesOfList(rows, columns);
    }

    boolean mayRepeat() {
        return rows != null;
    }

    /** Returns the same push with each cell once, and the sum of its values. */
    Merged merge(Tensor values, long width) {
        if (rows == null || width == 0) {
            return new Merged(this, values);
        }
        Map<Long, Integer> places = new LinkedHashMap<>();
        int[] placeOf = new int[rows.length];
        for (int i = 0; i < rows.length; i++) {
            long start = rows[i] * width + (columns == null ? 0 : columns[i]);
            placeOf[i] = places.computeIfAbsent(start, first -> places.size());
        }
        if (places.size() == rows.length) {
            return new Merged(this, values);
        }
        long runLength = columns == null ? width : 1;
        Tensor sums = Table.zeros(values.dataType(), Shape.of(places.size(), runLength));
        for (int i = 0; i < rows.length; i++) {
            for (long j = 0; j < runLength; j++) {
                long at = placeOf[i] * runLength + j;
                sums.setDouble(at, sums.getDouble(at) + values.getDouble(i * runLength + j));
            }
        }
        long[] keptRows =
                places.keySet().stream().mapToLong(start -> start / width).toArray();
        long[] keptColumns =
                places.keySet().stream().mapToLong(start -> start % width).toArray();
        return new Merged(new Cells(0, 0, keptRows, columns == null ? null : keptColumns), sums);
    }
}
