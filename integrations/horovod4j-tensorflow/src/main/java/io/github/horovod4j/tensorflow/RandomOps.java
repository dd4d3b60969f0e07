package io.github.horovod4j.tensorflow;

import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.tensorflow.Graph;
import org.tensorflow.GraphOperation;
import org.tensorflow.Operand;
import org.tensorflow.Operation;
import org.tensorflow.OperationBuilder;
import org.tensorflow.Output;
import org.tensorflow.Result;
import org.tensorflow.Session;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.op.Ops;
import org.tensorflow.op.core.Placeholder;
import org.tensorflow.proto.AttrValue;
import org.tensorflow.proto.NodeDef;
import org.tensorflow.types.TInt64;

/**
 * Gives each rank random numbers of its own, from state that can be saved.
 *
 * <p>A random operation's generator is out of reach in its kernel, and a graph cannot be changed once it has run. So a
 * pass runs a copy of all that follows such an operation, which begins at its stateless kin.
 */
final class RandomOps {
    /** The operation that draws from a seed, and the seed's place among its inputs. */
    private record Stateless(String type, int seedIndex) {}

    private static final Stateless SHUFFLE = new Stateless("StatelessShuffle", 1);
    private static final Map<String, Stateless> STATELESS = Map.of(
            "RandomUniform", new Stateless("StatelessRandomUniform", 1),
            "RandomUniformInt", new Stateless("StatelessRandomUniformInt", 1),
            "RandomStandardNormal", new Stateless("StatelessRandomNormal", 1),
            "TruncatedNormal", new Stateless("StatelessTruncatedNormal", 1),
            "RandomShuffle", SHUFFLE,
            "Multinomial", new Stateless("StatelessMultinomial", 2));

    /** A session's minimizers share their state, so that none repeats what another has drawn. */
    private static final Map<Session, long[]> STATES = Collections.synchronizedMap(new WeakHashMap<>());

    // The elements of the state. The first seeds the operations that have no seed.
    private static final int SEED = 0;
    private static final int PASSES = 1;

    private static final int PHILOX = 1;
    private static final int RANK_BITS = 24;
    private static final long ODD_MULTIPLIER = 0x9E3779B97F4A7C15L;

    private final Graph graph;
    private final Ops tf;
    private final Placeholder<TInt64> fedSeed;
    private final long[] state;

    /** An operation that follows no random one is its own replacement. */
    private final Map<GraphOperation, GraphOperation> replacements = new HashMap<>();

    RandomOps(Session session, List<GraphOperation> gradients) {
        graph = session.graph();
        tf = Operations.scopeIn(graph);
        fedSeed = tf.placeholder(TInt64.class, Placeholder.shape(Shape.of(2)));
        state = STATES.computeIfAbsent(session, first -> new long[2]);
        cover(gradients);
        // Otherwise the state stays the same from run to run.
        if (state[SEED] == 0
                && replacements.keySet().stream()
                        .anyMatch(each -> STATELESS.containsKey(each.type()) && !isSeeded(Operations.nodeOf(each)))) {
            state[SEED] = ThreadLocalRandom.current().nextLong();
        }
    }

    /** Is the same on all ranks, so a job may resume on any number. */
    Tensor state() {
        return Tensor.wrap(state);
    }

    long passCount() {
        return state[PASSES];
    }

    /** Runs a pass with this rank's next numbers. One that fails does not count. */
    Result run(Session.Runner runner, int rank) {
        cover(Runners.ends(runner));
        Runners.replace(runner, this::replacementOf);
        try (TInt64 seed = TInt64.vectorOf(state[SEED], (state[PASSES] << RANK_BITS) + rank)) {
            Result result = runner.feed(fedSeed, seed).run();
            state[PASSES]++;
            return result;
        }
    }

    private GraphOperation replacementOf(GraphOperation operation) {
        return replacements.getOrDefault(operation, operation);
    }

    private void cover(Collection<GraphOperation> ends) {
        if (replacements.keySet().containsAll(ends)) {
            return;
        }
        Set<GraphOperation> needed = Operations.neededFor(graph, ends);
        needed.removeAll(replacements.keySet());
        Operations.inOrder(graph, needed::contains).forEach(each -> replacements.put(each, replace(each)));
    }

    private GraphOperation replace(GraphOperation operation) {
        Stateless stateless = STATELESS.get(operation.type());
        if (stateless != null && !leadsToALoop(operation)) {
            return draw(operation, stateless);
        }
        if (!operation.type().equals("Const") && holdsASeed(Operations.nodeOf(operation))) {
            throw new IllegalArgumentException("\"" + operation.name() + "\" draws random numbers from a seed, and the "
                    + "minimizer cannot reach the generator of this " + operation.type() + ", or of any in a function "
                    + "or before a loop. Ranks would draw the same numbers, and a resumed job would repeat them. "
                    + "Remove the seed, or use a stateless operation and feed its seed.");
        }
        boolean follows = Stream.concat(
                        operation.inputs().stream().map(Operations::of), operation.controlInputs().stream())
                .anyMatch(input -> !replacementOf(input).equals(input));
        return follows ? Operations.copy(tf.scope(), operation, this::replacementOf) : operation;
    }

    /** A cycle cannot be copied one operation at a time. */
    private boolean leadsToALoop(GraphOperation operation) {
        return graph.subgraphFromOps(Set.of(operation)).stream()
                .anyMatch(later -> later.type().endsWith("NextIteration"));
    }

    private GraphOperation draw(GraphOperation operation, Stateless stateless) {
        NodeDef node = Operations.nodeOf(operation);
        // As in TensorFlow, operations with the same seed draw the same numbers.
        Operand<TInt64> seed = isSeeded(node)
                ? tf.math.add(
                        tf.math.mul(fedSeed, tf.array(0L, 1L)),
                        tf.array(seedOf(node, "seed") * ODD_MULTIPLIER + seedOf(node, "seed2"), 0L))
                : tf.math.add(fedSeed, tf.array(operation.name().hashCode() * ODD_MULTIPLIER, 0L));
        List<Output<?>> inputs = new ArrayList<>(Operations.inputsOf(operation, this::replacementOf));
        inputs.addAll(stateless.seedIndex, stateless.equals(SHUFFLE) ? keyOf(seed) : List.of(seed.asOutput()));
        OperationBuilder builder = Operations.builderLike(tf.scope(), operation, stateless.type, this::replacementOf);
        inputs.forEach(builder::addInput);
        Stream.of("dtype", "output_dtype")
                .filter(node::containsAttr)
                .forEach(name -> builder.setAttr(name, node.getAttrOrThrow(name)));
        return (GraphOperation) builder.build();
    }

    /** Returns a seed as newer operations take it: a key, a counter and an algorithm. */
    private List<Output<?>> keyOf(Operand<TInt64> seed) {
        Operation split = tf.scope()
                .opBuilder("StatelessRandomGetKeyCounter", "key")
                .addInput(seed.asOutput())
                .build();
        return List.of(split.output(0), split.output(1), tf.constant(PHILOX).asOutput());
    }

    /** Looks into the functions that the node calls, too. */
    private boolean holdsASeed(NodeDef node) {
        return isSeeded(node)
                || node.getAttrMap().values().stream()
                        .flatMap(value ->
                                Stream.concat(Stream.of(value.getFunc()), value.getList().getFuncList().stream()))
                        .filter(function -> !function.getName().isEmpty())
                        .flatMap(function -> Stream.ofNullable(graph.getFunction(function.getName())))
                        .flatMap(function -> function.getFunctionDef().getNodeDefList().stream())
                        .anyMatch(this::holdsASeed);
    }

    private static boolean isSeeded(NodeDef node) {
        return seedOf(node, "seed") != 0 || seedOf(node, "seed2") != 0;
    }

    private static long seedOf(NodeDef node, String attribute) {
        return node.getAttrOrDefault(attribute, AttrValue.getDefaultInstance()).getI();
    }
}
