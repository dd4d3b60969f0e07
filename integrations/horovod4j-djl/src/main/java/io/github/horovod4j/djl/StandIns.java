package io.github.horovod4j.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.AbstractBlock;
import ai.djl.nn.Block;
import ai.djl.nn.BlockList;
import ai.djl.nn.ParameterList;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.training.ParameterStore;
import ai.djl.util.PairList;
import io.github.horovod4j.Communicator;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Puts a {@link SyncBatchNorm} in the place of each {@link BatchNorm} for the time of a forward pass. The program's own
 * blocks hold their layers in fields of their own, so those are swapped too.
 */
final class StandIns {
    private record Swap(Object owner, Field field, Object original, Object replacement) {}

    private final IdentityHashMap<Block, Block> layers = new IdentityHashMap<>();
    private final List<Swap> swaps = new ArrayList<>();
    private final Block root;

    StandIns(Communicator communicator, Replica replica, BooleanSupplier hasSamples) {
        replica.blocks().forEach((block, prefix) -> {
            if (block.getClass() == BatchNorm.class) {
                layers.put(block, new SyncBatchNorm(communicator, prefix, (BatchNorm) block, hasSamples));
            }
        });
        root = layers.getOrDefault(replica.root(), replica.root());
        replica.blocks().keySet().stream().filter(this::containsALayer).forEach(this::findSwaps);
    }

    private boolean containsALayer(Block block) {
        return block.getChildren().values().stream()
                .anyMatch(child -> layers.containsKey(child) || containsALayer(child));
    }

    private void findSwaps(Block owner) {
        for (Field field : Fields.of(owner)) {
            Object original = Fields.read(field, owner);
            Object replacement = replace(original, owner.getClass() == SequentialBlock.class);
            if (original != null && replacement != null && field.getType().isInstance(replacement)) {
                swaps.add(new Swap(owner, field, original, replacement));
            }
        }
    }

    /** Returns what to put in the place of a layer, or of a collection with one. Anything else gives null. */
    private @Nullable Object replace(@Nullable Object value, boolean inSequence) {
        if (value instanceof Block block) {
            boolean mayBranch = inSequence && !(block instanceof SequentialBlock) && containsALayer(block);
            return mayBranch ? new CutBefore(block) : layers.get(block);
        } else if (value instanceof BlockList named) {
            List<Block> blocks = replaceEach(named.values(), inSequence);
            return blocks == null ? null : new BlockList(named.keys(), blocks);
        } else if (value instanceof List<?> list) {
            return replaceEach(list, false);
        } else if (value instanceof Object[] array) {
            List<Object> elements = replaceEach(Arrays.asList(array), false);
            return elements == null ? null : elements.toArray(array.clone());
        } else if (value instanceof Map<?, ?> map) {
            Map<Object, Object> copy = new LinkedHashMap<>(map);
            copy.replaceAll((key, element) ->
                    Optional.ofNullable(replace(element, false)).orElse(element));
            return copy.equals(map) ? null : copy;
        }
        return null;
    }

    @SuppressWarnings("unchecked") // A stand-in is of its layer's class, and a sequence takes any block.
    private <T> @Nullable List<T> replaceEach(List<T> elements, boolean inSequence) {
        List<T> copy = new ArrayList<>(elements);
        copy.replaceAll(
                element -> Optional.ofNullable((T) replace(element, inSequence)).orElse(element));
        return copy.equals(elements) ? null : copy;
    }

    boolean isEmpty() {
        return layers.isEmpty();
    }

    /** Gives {@code forward} the model's block, with the stand-ins in it. */
    NDList run(Function<Block, NDList> forward) {
        try {
            swaps.forEach(swap -> Fields.write(swap.field, swap.owner, swap.replacement));
            return forward.apply(root);
        } finally {
            swaps.forEach(swap -> Fields.write(swap.field, swap.owner, swap.original));
        }
    }

    /**
     * Cuts the graph before a residual block. Its branches' gradients then meet there and go on as one, where each
     * would otherwise run through all the blocks before.
     */
    private static final class CutBefore extends AbstractBlock {
        private final Block block;

        CutBefore(Block block) {
            this.block = block;
        }

        @Override
        protected NDList forwardInternal(
                ParameterStore store, NDList inputs, boolean training, PairList<String, Object> params) {
            return block.forward(store, cut(inputs), training, params);
        }

        @Override
        protected NDList forwardInternal(
                ParameterStore store, NDList data, NDList labels, PairList<String, Object> params) {
            return block.forward(store, cut(data), labels, params);
        }

        private static NDList cut(NDList inputs) {
            NDList outputs = new NDList(inputs);
            Collector.ofThisThread()
                    .ifPresent(collector -> outputs.replaceAll(
                            input -> Collector.needsGradient(input) ? cut(collector, input) : input));
            return outputs;
        }

        private static NDArray cut(Collector collector, NDArray input) {
            Collector.Cut cut = collector.cut(input);
            collector.onBackward(() -> {
                NDArray gradient = cut.gradient();
                cut.backward(gradient);
                return gradient != null;
            });
            NDArray output = Collector.changeable(cut.leaf());
            output.setName(input.getName());
            output.attach(input.getManager());
            return output;
        }

        @Override
        public boolean isInitialized() {
            return true;
        }

        @Override
        public ParameterList getParameters() {
            return block.getParameters();
        }

        @Override
        public Shape[] getOutputShapes(Shape[] shapes) {
            return block.getOutputShapes(shapes);
        }
    }
}
