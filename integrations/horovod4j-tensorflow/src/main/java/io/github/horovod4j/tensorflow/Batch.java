package io.github.horovod4j.tensorflow;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.tensorflow.Graph;
import org.tensorflow.GraphOperation;
import org.tensorflow.Operand;
import org.tensorflow.Output;
import org.tensorflow.Result;
import org.tensorflow.Session;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.op.Ops;
import org.tensorflow.types.TInt64;

/** Tells how many samples a pass has, from the tensors that are fed or that an iterator gives. */
final class Batch {
    /**
     * A pass's number of samples.
     *
     * @param sizes those of the batch's tensors, by name
     * @param isClear false if they differ, and the count is a guess
     */
    record Size(double count, Map<String, Long> sizes, boolean isClear) {
        static Size of(double count) {
            return new Size(count, Map.of(), true);
        }

        @Override
        public String toString() {
            return sizes.isEmpty() ? String.valueOf(count) : sizes.toString();
        }
    }

    private final Set<GraphOperation> beforeGradients;

    /** The shapes that only a run can tell. */
    private final Map<Output<?>, Output<TInt64>> iterated = new LinkedHashMap<>();

    /** The shape of what the loss is the mean of, if that is plain to see. */
    private final Optional<Output<TInt64>> averaged;

    /** That shape as the graph declares it, if it varies. Then it alone tells how much a pass counts. */
    private final Optional<Shape> openTerms;

    Batch(Graph graph, List<GraphOperation> gradients, Optional<Operand<?>> loss) {
        beforeGradients = Operations.neededFor(graph, gradients);
        Ops tf = Operations.scopeIn(graph);
        for (GraphOperation operation : Operations.inOrder(graph, beforeGradients::contains)) {
            if (operation.type().startsWith("IteratorGetNext")
                    || operation.type().equals("OptionalGetValue")) {
                IntStream.range(0, operation.numOutputs())
                        .mapToObj(operation::output)
                        .filter(output -> output.dataType() != org.tensorflow.proto.DataType.DT_VARIANT)
                        .forEach(output -> iterated.put(
                                output, tf.shape(output, TInt64.class).asOutput()));
            }
        }
        Optional<GraphOperation> soleMean = loss.flatMap(Batch::soleMeanIn);
        averaged = soleMean.map(mean -> tf.shape(mean.input(0), TInt64.class).asOutput());
        openTerms = soleMean.map(mean -> mean.input(0)).filter(Batch::isOpen).map(Operand::shape);
    }

    /**
     * A mean of means may be over anything, so it tells nothing. Nor does one beside something else that varies in
     * size: it may be a penalty, and the other the samples.
     */
    private static Optional<GraphOperation> soleMeanIn(Operand<?> loss) {
        Set<String> ends = Set.of("Mean", "Sum", "Merge"); // a branch that is not taken has no value to fetch
        Set<GraphOperation> tail = Operations.readBy(Operations.of(loss), each -> !ends.contains(each.type()));
        List<GraphOperation> means =
                tail.stream().filter(each -> each.type().equals("Mean")).toList();
        boolean isPlain = means.size() == 1
                && Operations.readBy(Operations.of(means.get(0).input(0)), Batch::isScaling).stream()
                        .noneMatch(each -> each.type().equals("Mean"))
                && !isOpen(loss)
                && tail.stream()
                        .filter(each -> !means.contains(each))
                        .flatMap(each -> each.inputs().stream())
                        .noneMatch(Batch::isOpen);
        return isPlain ? Optional.of(means.get(0)) : Optional.empty();
    }

    /** A shape of unknown rank is not taken for open, since a fed scalar often has one. */
    private static boolean isOpen(Operand<?> value) {
        return !value.shape().isUnknown() && value.shape().hasUnknownDimension();
    }

    private static boolean isScaling(GraphOperation operation) {
        return Set.of("Mul", "Div", "RealDiv", "Neg", "Identity", "Cast").contains(operation.type());
    }

    /** Returns the shapes of the feeds that the gradients depend on. */
    Map<Output<?>, Shape> fedTo(Session.Runner runner) {
        Map<Output<?>, Shape> shapes = Runners.fedShapes(runner);
        shapes.keySet().removeIf(input -> !beforeGradients.contains(Operations.of(input)));
        return shapes;
    }

    /** Returns the size, unless it takes a run to tell. */
    Optional<Size> sizeBeforeRun(Map<Output<?>, Shape> fed) {
        Size size = sizeOf(fed, -1);
        boolean runMayTell = !iterated.isEmpty()
                || !size.isClear
                || (size.sizes.isEmpty() && averaged.isPresent())
                || (openTerms.isPresent() && size.count > 0);
        return runMayTell ? Optional.empty() : Optional.of(size);
    }

    /** Adds the last fetches of a run, for {@link #sizeAfterRun}. */
    void fetch(Session.Runner runner) {
        iterated.values().forEach(runner::fetch);
        averaged.ifPresent(runner::fetch);
    }

    /** Takes its fetches out of the result. */
    Size sizeAfterRun(Map<Output<?>, Shape> fed, Result result) {
        int fetchCount = iterated.size() + (averaged.isPresent() ? 1 : 0);
        int next = result.size() - fetchCount;
        Map<Output<?>, Shape> shapes = new LinkedHashMap<>(fed);
        for (Output<?> output : iterated.keySet()) {
            shapes.put(output, shapeIn(result.get(next++)));
        }
        Shape terms = averaged.isPresent() ? shapeIn(result.get(next)) : Shape.scalar();
        Runners.dropLast(result, fetchCount);
        if (openTerms.isPresent()) {
            return Size.of((double) countAlongOpenAxes(terms, openTerms.get()));
        }
        return sizeOf(shapes, terms.isScalar() ? -1 : terms.get(0));
    }

    /** The fixed axes are alike on all ranks. Leaving them out keeps the count in samples, as a program gives it. */
    private static long countAlongOpenAxes(Shape shape, Shape declared) {
        return IntStream.range(0, shape.numDimensions())
                .filter(axis -> declared.get(axis) == Shape.UNKNOWN_SIZE)
                .mapToLong(shape::get)
                .reduce(1, Math::multiplyExact);
    }

    private static Shape shapeIn(org.tensorflow.Tensor fetched) {
        return Shape.of(Views.of("shape", fetched.asRawTensor()).toLongArray());
    }

    /**
     * Where the tensors differ in size, the batch is those that have as many rows as the loss has terms.
     *
     * @param termCount is negative if it is not known
     */
    private static Size sizeOf(Map<Output<?>, Shape> shapes, long termCount) {
        Map<String, Long> open = new TreeMap<>();
        Map<String, Long> fixed = new TreeMap<>();
        shapes.forEach((input, shape) -> {
            if (!shape.isScalar()) {
                OptionalInt axis = openAxisOf(input.shape());
                (axis.isPresent() ? open : fixed).put(input.name(), shape.size() == 0 ? 0 : shape.get(axis.orElse(0)));
            }
        });
        Map<String, Long> sizes = open.isEmpty() ? fixed : open;
        if (sizes.isEmpty()) {
            return Size.of(termCount < 0 ? 1 : (double) termCount);
        }
        if (sizes.containsValue(termCount)) {
            return new Size((double) termCount, sizes, true);
        }
        long greatest = Collections.max(sizes.values());
        return new Size((double) greatest, sizes, Collections.min(sizes.values()) == greatest);
    }

    /** Returns the first axis whose length the graph leaves open. */
    private static OptionalInt openAxisOf(Shape declared) {
        return declared.isUnknown()
                ? OptionalInt.of(0)
                : IntStream.range(0, declared.numDimensions())
                        .filter(axis -> declared.get(axis) == Shape.UNKNOWN_SIZE)
                        .findFirst();
    }
}
