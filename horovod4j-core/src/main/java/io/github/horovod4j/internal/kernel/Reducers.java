package io.github.horovod4j.internal.kernel;

import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import java.util.EnumMap;
import java.util.Map;

/** One rank's reducers, each made on first use so that its tiles are allocated once. Not thread-safe. */
public final class Reducers {
    private final Map<DataType, Map<ReduceOp, Reducer>> made = new EnumMap<>(DataType.class);

    public Reducer get(DataType type, ReduceOp op) {
        Map<ReduceOp, Reducer> ofType = made.computeIfAbsent(type, unused -> new EnumMap<>(ReduceOp.class));
        Reducer reducer = ofType.get(op);
        if (reducer == null) {
            reducer = new Reducer(type, op);
            ofType.put(op, reducer);
        }
        return reducer;
    }
}
