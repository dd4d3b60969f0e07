package io.github.horovod4j.kvstore;

import io.github.horovod4j.internal.store.CellSelection;
import org.jspecify.annotations.Nullable;

/**
 * The part of a table that a call is about. <i>Rows</i> are the slices of the first dimension, so those of a vector are
 * its elements. Indices may come in any order and repeat, and the call that uses them checks them. Immutable.
 */
public final class Cells {
    private static final Cells ALL = new Cells(CellSelection.ALL);

    private final CellSelection selection;

    Cells(CellSelection selection) {
        this.selection = selection;
    }

    /** Selects the whole table, whose values have its shape. */
    public static Cells all() {
        return ALL;
    }

    /** Selects rows, whose values have the table's shape but for the first dimension. */
    public static Cells rows(long... indices) {
        return new Cells(CellSelection.listed(indices.clone(), null));
    }

    /** Selects the rows {@code from} (inclusive) to {@code to} (exclusive). */
    public static Cells rowRange(long from, long to) {
        return new Cells(CellSelection.range(from, to));
    }

    /** Selects the element {@code columns[i]} of the row {@code rows[i]}, for each i. The values have one dimension. */
    public static Cells elements(long[] rows, long[] columns) {
        return new Cells(CellSelection.listed(rows.clone(), columns.clone()));
    }

    static @Nullable CellSelection selectionOf(@Nullable Cells cells) {
        return cells == null ? null : cells.selection;
    }
}
