package io.github.horovod4j.internal.kernel;

import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Makes one rank's reducers. They share its tiles, which hold nothing from one step to the next. Not thread-safe. */
public final class Reducers {
    /** The two operands of a combination. */
    record Tiles(Tile left, Tile right) {}

    private final Map<DataType, Tiles> byPartialType = new EnumMap<>(DataType.class);
    private final Map<List<Object>, Memory> identities = new HashMap<>();
    private @Nullable Tiles longAverages;
    private @Nullable Reducer latest;

    /** Returns a reducer whose average divides by {@code ranks}. */
    public Reducer get(DataType type, Formula formula, int ranks) {
        if (latest == null || !latest.isFor(type, formula, ranks)) {
            latest = new Reducer(this, type, formula, ranks);
        }
        return latest;
    }

    Tiles tiles(DataType partialType) {
        return byPartialType.computeIfAbsent(partialType, type -> new Tiles(newTile(type), newTile(type)));
    }

    Tiles longAverages() {
        if (longAverages == null) {
            longAverages = new Tiles(new LongAverageTile(), new LongAverageTile());
        }
        return longAverages;
    }

    Memory identities(DataType type, ReduceOp op, double zero) {
        return identities.computeIfAbsent(List.of(type, op, zero), unused -> Types.identities(type, op, zero));
    }

    private static Tile newTile(DataType type) {
        return switch (type) {
            case FLOAT16, BFLOAT16, FLOAT32 -> new FloatTile();
            case FLOAT64 -> new DoubleTile();
            case INT64 -> new LongTile();
            case BOOL, INT8, UINT8, INT16, INT32 -> new IntTile();
        };
    }
}
