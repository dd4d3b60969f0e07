package io.github.horovod4j.training;

import io.github.horovod4j.internal.kernel.Vectors;
import io.github.horovod4j.tensor.Tensor;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;

/** Rounds of steps that each rank takes alone, after which the changes to the parameters are combined. */
final class LocalSteps {
    private final Map<String, Tensor> parameters;
    private final GradientReducer reducer;
    private final int stepsPerRound;

    /** The parameters as they were when the round began. */
    private final Map<String, Tensor> anchors = new LinkedHashMap<>();

    private final long[] stepsInRound = {0};

    LocalSteps(Map<String, Tensor> parameters, GradientReducer reducer, int stepsPerRound) {
        this.parameters = parameters;
        this.reducer = reducer;
        this.stepsPerRound = stepsPerRound;
        parameters.forEach((name, tensor) -> anchors.put(name, Tensor.allocate(tensor.dataType(), tensor.shape())));
    }

    void take(Runnable step) {
        if (stepsInRound[0] == 0) {
            parameters.forEach((name, tensor) -> anchor(name).copyFrom(tensor));
        }
        step.run();
        if (++stepsInRound[0] >= stepsPerRound) {
            endRound();
        }
    }

    /** The parameters' own memory holds the changes while they travel. */
    void endRound() {
        if (stepsInRound[0] > 0) {
            parameters.forEach((name, tensor) -> Vectors.add(tensor, -1, anchor(name)));
            try {
                reducer.reduceUsed(parameters);
                stepsInRound[0] = 0;
            } finally {
                parameters.forEach((name, tensor) -> Vectors.add(tensor, 1, anchor(name)));
            }
        }
    }

    private Tensor anchor(String name) {
        return Objects.requireNonNull(anchors.get(name));
    }

    Map<String, Tensor> sharedState() {
        Map<String, Tensor> state = new LinkedHashMap<>();
        state.put("stepsInRound", Tensor.wrap(stepsInRound));
        anchors.forEach((name, anchor) -> state.put("anchor/" + name, anchor));
        return state;
    }
}
