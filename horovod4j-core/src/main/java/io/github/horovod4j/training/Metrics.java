package io.github.horovod4j.training;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.gradient.SharedFacts;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** Averages named numbers, such as loss and accuracy. Every rank makes each call, one call at a time. */
public final class Metrics {
    private static final String NAME = "metrics";

    private Metrics() {}

    /** Returns the averages, with every rank counting equally. */
    public static Map<String, Double> average(Communicator communicator, Map<String, ? extends Number> values) {
        return average(communicator, values, 1);
    }

    /**
     * Returns the weighted averages, in order of name. They are NaN if no rank has any weight.
     *
     * @param weight how much this rank counts, usually its number of samples. With 0 its values may be NaN.
     * @throws OperationFailedException on every rank, if they give different names
     */
    public static Map<String, Double> average(
            Communicator communicator, Map<String, ? extends Number> values, double weight) {
        Require.notNegative("weight", weight);
        SortedMap<String, Double> averages = new TreeMap<>();
        Map<String, String> facts = new TreeMap<>();
        values.forEach((name, value) -> {
            averages.put(name, value.doubleValue());
            facts.put("\"" + name + "\"", "given");
        });
        new SharedFacts(communicator, NAME, "metrics", facts).verify();

        double[] sums = averages.values().stream()
                .mapToDouble(value -> weight == 0 ? 0 : weight * value)
                .toArray();
        double[] totalWeight = {weight};
        communicator.groupedAllreduce(
                NAME + "/sums", List.of(Tensor.wrap(sums), Tensor.wrap(totalWeight)), ReduceOp.SUM);
        int index = 0;
        for (Map.Entry<String, Double> metric : averages.entrySet()) {
            metric.setValue(sums[index++] / totalWeight[0]);
        }
        return Collections.unmodifiableMap(averages);
    }
}
