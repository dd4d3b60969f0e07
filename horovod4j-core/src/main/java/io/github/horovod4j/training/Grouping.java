package io.github.horovod4j.training;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/** Decides which gradients travel together. */
final class Grouping {
    private Grouping() {}

    /** Returns groups that are not empty, and hold each name once. A tied parameter goes where its owner is listed. */
    static List<List<String>> of(List<String> names, Predicate<String> isAlias, GradientOptions.Values options) {
        List<List<String>> groups = new ArrayList<>();
        options.groups.forEach(
                group -> groups.add(group.stream().filter(isAlias.negate()).toList()));
        long count = Math.min(options.groupCount, names.size());
        for (int group = 0; group < count; group++) {
            groups.add(names.subList(
                    (int) ((long) group * names.size() / count), (int) ((group + 1L) * names.size() / count)));
        }
        Set<String> alone = new LinkedHashSet<>(names);
        groups.stream().flatMap(List::stream).forEach(name -> {
            if (!alone.remove(name)) {
                throw new IllegalArgumentException("The groups list \"" + name + "\""
                        + (names.contains(name) ? " twice." : ", which is not a parameter."));
            }
        });
        alone.forEach(name -> groups.add(List.of(name)));
        groups.removeIf(List::isEmpty);
        return groups;
    }
}
