package io.github.horovod4j.tensorflow;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.codec.Codec;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.training.SharedFacts;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** What ranks tell each other after each backward pass: that they take the same step, and what they have changed. */
final class PassHeader {
    private final Communicator communicator;
    private final String name;
    private final List<String> variables;
    private final SharedFacts lastPass;
    private final SharedFacts earlierPass;

    private final Set<String> sizes = new LinkedHashSet<>();
    private boolean hasUnclearSize;

    /** @param variables those that a rank may change on its own, in the same order on all */
    PassHeader(Communicator communicator, String name, List<String> variables, List<Float> constants) {
        this.communicator = communicator;
        this.name = name;
        this.variables = variables;
        lastPass = facts("step", constants);
        earlierPass = facts("accumulate", constants);
    }

    private SharedFacts facts(String method, List<Float> constants) {
        Map<String, String> facts = new LinkedHashMap<>();
        facts.put("the method called", method);
        facts.put("the list of the optimizer's constants, such as its learning rate,", constants.toString());
        variables.forEach(variable -> facts.put("\"" + variable + "\"", "a variable"));
        return new SharedFacts(communicator, name, "steps", facts);
    }

    /**
     * Returns the variables that are changing on any rank.
     *
     * @param sizeMatters false if gradients are not weighted
     * @throws OperationFailedException on every rank, if they would not make the update of one process
     */
    List<String> exchange(Set<String> changing, Batch.Size size, boolean sizeMatters, boolean isLast) {
        sizes.add(size.toString());
        double[] sums = new double[variables.size() + 1];
        Arrays.setAll(sums, index -> index < variables.size() && changing.contains(variables.get(index)) ? 1 : 0);
        sums[variables.size()] = sizeMatters && !size.isClear() ? 1 : 0;
        (isLast ? lastPass : earlierPass).sum(sums);
        hasUnclearSize |= sums[variables.size()] > 0;
        if (isLast && hasUnclearSize) {
            requireEqualSizes();
        }
        return IntStream.range(0, variables.size())
                .filter(index -> sums[index] > 0)
                .mapToObj(variables::get)
                .toList();
    }

    /** Whichever tensor is the batch, passes that are all alike count equally. */
    private void requireEqualSizes() {
        int rank = SharedFacts.jobRankIn(communicator);
        List<String[]> all =
                communicator
                        .allgatherObject(name + " sizes", rank + " " + String.join(" and ", sizes), Codec.strings())
                        .stream()
                        .map(text -> text.split(" ", 2))
                        .toList();
        String[] first = all.get(0);
        Optional<String[]> other =
                all.stream().filter(each -> !each[1].equals(first[1])).findFirst();
        if (other.isPresent() || sizes.size() > 1) {
            throw new OperationFailedException(
                    Integer.parseInt(other.orElse(first)[0]),
                    "The batches differ in size, and it is not clear which tensor has a row for each sample: rank "
                            + first[0] + " has " + first[1]
                            + other.map(each -> ", and rank " + each[0] + " has " + each[1])
                                    .orElse("")
                            + ". Give the number, as in step(runner, sampleCount).",
                    null);
        }
    }

    /** Starts a new step. */
    void clear() {
        sizes.clear();
        hasUnclearSize = false;
    }
}
