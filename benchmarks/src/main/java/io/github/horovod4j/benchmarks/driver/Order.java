package io.github.horovod4j.benchmarks.driver;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;

/** What to load. */
record Order(Operation operation, double warmUpSeconds, List<Integer> lengths) {
    /** The last three run an allreduce, and measure something other than its time in a warm loop. */
    enum Operation {
        ALLREDUCE,
        BROADCAST,
        ALLGATHER,
        REDUCESCATTER,
        ALLTOALL,
        SENDRECEIVE,
        STEPS,
        IDLE,
        GARBAGE
    }

    /** Reads {@code OPERATION WARM_UP_SECONDS COPIES*LENGTH...}. */
    static Order parse(List<String> words) {
        List<Integer> lengths = new ArrayList<>();
        for (String item : words.subList(2, words.size())) {
            String[] copiesAndLength = item.split("\\*", 2);
            lengths.addAll(
                    Collections.nCopies(Integer.parseInt(copiesAndLength[0]), Integer.valueOf(copiesAndLength[1])));
        }
        return new Order(
                Operation.valueOf(words.get(0).toUpperCase(Locale.ROOT)), Double.parseDouble(words.get(1)), lengths);
    }
}
