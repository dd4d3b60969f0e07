package io.github.horovod4j.cli.hosts;

import static java.util.Objects.requireNonNullElse;

import io.github.horovod4j.cli.error.CannotRunException;
import io.github.horovod4j.cli.text.TextFile;
import io.github.horovod4j.internal.settings.SettingTable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads an allocation's hosts from Slurm's variables, and so works where Slurm's commands are not installed. */
public final class Slurm {
    private static final String NODES = "SLURM_JOB_NODELIST";
    private static final Pattern COMMA_OUTSIDE_BRACKETS = Pattern.compile(",(?![^\\[]*])");
    private static final Pattern FIRST_BRACKETS = Pattern.compile("([^\\[]*)\\[([^]]*)](.*)");
    private static final Pattern RANGE = Pattern.compile("(\\d{1,9})(?:-(\\d{1,9}))?");
    private static final Pattern REPEATED_COUNT = Pattern.compile("(\\d{1,5})(?:\\(x(\\d{1,5})\\))?");

    private Slurm() {}

    /**
     * Returns the allocation, if there is one. A slot is a task, or a CPU if tasks are fewer than {@code rankCount}.
     * One task of several has no allocation to itself, since its fellows would start ranks on the same slots.
     */
    public static Optional<HostList> allocation(Map<String, String> environment, int rankCount) {
        String nodes = environment.getOrDefault(NODES, "");
        if (nodes.isBlank()
                || !environment.getOrDefault("SLURM_STEP_NUM_TASKS", "1").equals("1")) {
            return Optional.empty();
        }
        List<String> names = new ArrayList<>();
        COMMA_OUTSIDE_BRACKETS.splitAsStream(nodes.strip()).forEach(pattern -> expand(pattern, names));
        List<HostList> readings = Stream.of("SLURM_TASKS_PER_NODE", "SLURM_JOB_CPUS_PER_NODE")
                .filter(environment::containsKey)
                .map(variable -> withSlots(names, variable, environment.getOrDefault(variable, "")))
                .toList();
        return readings.stream()
                .filter(hosts -> hosts.slots() >= rankCount)
                .findFirst()
                .or(() -> readings.stream().max(Comparator.comparingLong(HostList::slots)))
                .or(() -> Optional.of(HostList.parse(String.join(",", names))));
    }

    /** Turns {@code n[08-10,13]} into n08, n09, n10 and n13. */
    private static void expand(String pattern, List<String> names) {
        Matcher parts = FIRST_BRACKETS.matcher(pattern);
        if (!parts.matches()) {
            names.add(pattern);
            return;
        }
        for (String entry : parts.group(2).split(",", -1)) {
            Matcher range = RANGE.matcher(entry);
            if (!range.matches()) {
                throw unreadable(NODES, pattern);
            }
            String first = range.group(1);
            int last = Integer.parseInt(requireNonNullElse(range.group(2), first));
            if (last < Integer.parseInt(first)) {
                throw unreadable(NODES, pattern);
            }
            for (int number = Integer.parseInt(first); number <= last; number++) {
                if (names.size() == SettingTable.MAX_RANKS) {
                    throw new CannotRunException(NODES + " has over " + names.size() + " hosts, more than a job can.");
                }
                String digits = String.format(Locale.ROOT, "%0" + first.length() + "d", number);
                expand(parts.group(1) + digits + parts.group(3), names);
            }
        }
    }

    /** Reads counts such as {@code 2(x3),1}, one for each name. */
    private static HostList withSlots(List<String> names, String variable, String text) {
        List<Integer> counts = new ArrayList<>();
        for (String entry : text.split(",", -1)) {
            Matcher count = REPEATED_COUNT.matcher(entry);
            if (!count.matches()) {
                throw unreadable(variable, text);
            }
            int times = Integer.parseInt(requireNonNullElse(count.group(2), "1"));
            counts.addAll(Collections.nCopies(times, Integer.valueOf(count.group(1))));
        }
        // A step, such as an interactive shell, rewrites the count of tasks to cover only its own hosts.
        return new HostList(IntStream.range(0, Math.min(names.size(), counts.size()))
                .filter(i -> counts.get(i) > 0)
                .mapToObj(i -> new Host(names.get(i), counts.get(i)))
                .toList());
    }

    private static CannotRunException unreadable(String variable, String text) {
        return new CannotRunException(
                "cannot read " + TextFile.quote(text) + " in " + variable + ". Name the hosts with -H or --hostfile.");
    }
}
