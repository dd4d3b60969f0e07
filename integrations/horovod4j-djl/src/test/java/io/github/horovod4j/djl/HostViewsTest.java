package io.github.horovod4j.djl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** No write to a view may be lost, whatever the array's layout. */
@ExtendWith(Offline.class)
class HostViewsTest {
    @AutoClose
    private final NDManager manager = NDManager.newBaseManager();

    private void setLast(NDArray array, double value, boolean alwaysCopy) {
        try (HostViews views = new HostViews(manager, alwaysCopy)) {
            views.add("a", array);
            views.tensors().get("a").setDouble(array.size() - 1, value);
            views.writeBack();
        }
    }

    @Test
    void aPlainArrayIsViewedInItsOwnMemory() {
        NDArray array = manager.create(new float[] {1, 2});
        try (HostViews views = new HostViews(manager, false)) {
            views.add("a", array);
            views.tensors().get("a").setDouble(1, 7);

            assertThat(array.toFloatArray()).containsExactly(1, 7);
        }
    }

    @Test
    void anArrayThatIsNotContiguousIsCopiedAndWrittenBack() {
        NDArray base = manager.arange(6f).reshape(2, 3);
        NDArray transposed = base.transpose();
        try (HostViews views = new HostViews(manager, false)) {
            views.add("a", transposed);
            views.tensors().get("a").setDouble(1, 7);
            assertThat(transposed.toFloatArray()).containsExactly(0, 3, 1, 4, 2, 5);

            views.writeBack();
        }
        assertThat(base.toFloatArray()).containsExactly(0, 1, 2, 7, 4, 5);
    }

    @ParameterizedTest
    @EnumSource(names = {"FLOAT16", "FLOAT32", "FLOAT64", "INT8", "UINT8", "INT32", "INT64"})
    void scalarsAndMatricesOfEachTypeAreWritten(DataType type) {
        for (boolean alwaysCopy : new boolean[] {false, true}) {
            for (Shape shape : new Shape[] {new Shape(), new Shape(2, 3)}) {
                NDArray array = manager.ones(shape, type);

                setLast(array, 7, alwaysCopy);

                assertThat(array.toType(DataType.FLOAT64, true).sum().getDouble())
                        .isEqualTo(shape.size() + 6.0);
            }
        }
    }

    @Test
    void whatIsWrittenBackReplacesNaNAndLeavesNoArrayBehind() {
        NDArray array = manager.create(new float[] {1, Float.NaN});
        array.setRequiresGradient(true);

        setLast(array, 7, true);

        assertThat(array.toFloatArray()).containsExactly(1, 7);
        assertThat(manager.getManagedArrays()).hasSize(1);
    }

    @Test
    void anEmptyArrayHasAnEmptyView() {
        try (HostViews views = new HostViews(manager, false)) {
            views.add("a", manager.zeros(new Shape(0, 3)));

            assertThat(views.tensors().get("a").shape()).containsExactly(0, 3);
        }
    }

    @Test
    void whatCannotBeShownIsRefusedByName() {
        try (HostViews views = new HostViews(manager, false)) {
            NDArray huge = manager.zeros(new Shape(1)).broadcast(1L << 29);
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> views.add("huge", huge))
                    .withMessageContainingAll("\"huge\"", "2 GiB");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> views.add("sparse", manager.eye(2).toSparse(SparseFormat.COO)))
                    .withMessageContaining("\"sparse\"");
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> views.add("complex", manager.eye(2).complex()))
                    .withMessageContainingAll("\"complex\"", "complex64");
        }
    }
}
