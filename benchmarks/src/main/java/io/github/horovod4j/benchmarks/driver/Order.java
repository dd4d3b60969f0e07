package io.github.horovod4j.benchmarks.driver;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;

/** What to measure, and for how long. The peers' drivers read the same line. */
record Order(String name, Operation operation, double warmUpSeconds, double measureSeconds, List<Integer> lengths) {
    /** The last two run an allreduce, and measure something other than its time. */
    enum Operation {
        ALLREDUCE,
        BROADCAST,
        ALLGATHER,
        REDUCESCATTER,
        ALLTOALL,
        SENDRECEIVE,
        IDLE,
        GARBAGE
    }

    /** Reads {@code NAME OPERATION WARM_UP_SECONDS MEASURE_SECONDS COPIES*LENGTH...}. */
    static Order parse(String line) {
        List<String> words = List.of(line.split(" ", -1));
        List<Integer> lengths = new ArrayList<>();
        for (String item : words.subList(4, words.size())) {
            String[] copiesAndLength = item.split("\\*", 2);
            lengths.addAll(
                    Collections.nCopies(Integer.parseInt(copiesAndLength[0]), Integer.valueOf(copiesAndLength[1])));
        }
        return new Order(
                words.get(0),
                Operation.valueOf(words.get(1).toUpperCase(Locale.ROOT)),
                Double.parseDouble(words.get(2)),
                Double.parseDouble(words.get(3)),
                lengths);
    }
}
