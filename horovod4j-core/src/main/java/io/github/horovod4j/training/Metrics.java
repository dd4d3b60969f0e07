package io.github.horovod4j.training;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.training.SharedFacts;
import java.util.Collections;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.DoubleStream;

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
        DoubleStream terms = averages.values().stream().mapToDouble(value -> weight == 0 ? 0 : weight * value);
        double[] sums = new SharedFacts(communicator, NAME, "metrics", facts)
                .sum(DoubleStream.concat(DoubleStream.of(weight), terms).toArray());
        int index = 1;
        for (Map.Entry<String, Double> metric : averages.entrySet()) {
            metric.setValue(sums[index++] / sums[0]);
        }
        return Collections.unmodifiableMap(averages);
    }
}
