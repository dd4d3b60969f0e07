package io.github.horovod4j.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.nn.ParameterList;
import ai.djl.pytorch.engine.PtNDArray;
import ai.djl.pytorch.engine.PtNDManager;
import ai.djl.pytorch.engine.PtSymbolBlock;
import ai.djl.pytorch.jni.IValueUtils;
import ai.djl.pytorch.jni.JniUtils;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Reaches the buffers of a TorchScript module, such as running means. DJL shows only a module's parameters and methods,
 * so a module that has buffers is loaded again, with a method that returns them.
 */
final class ScriptModule {
    private static final String GETTER = "horovod4j_buffers";

    private final PtSymbolBlock block;
    private final String prefix;
    private final List<ScriptArchive.Buffer> buffers;

    /** @param prefix what the model puts before the names of this block's parameters */
    ScriptModule(PtSymbolBlock block, String prefix) {
        this.block = block;
        this.prefix = prefix;
        try {
            buffers = addGetter();
        } catch (IOException e) {
            throw new UncheckedIOException(
                    "The buffers of a TorchScript module cannot be found. That needs room for two copies of it in "
                            + System.getProperty("java.io.tmpdir") + ": " + e,
                    e);
        }
        // DJL loads a module for inference, takes it to be training, and so would train without dropout.
        if ((Boolean) Fields.read(PtSymbolBlock.class, "isTrain", block)) {
            JniUtils.enableTrainingMode(block);
        }
    }

    private List<ScriptArchive.Buffer> addGetter() throws IOException {
        Path saved = Files.createTempFile("horovod4j-module", ".pt");
        Path extended = Files.createTempFile("horovod4j-module", ".pt");
        try {
            try (OutputStream out = Files.newOutputStream(saved)) {
                JniUtils.writeModule(block, out, false);
            }
            try (ScriptArchive archive = new ScriptArchive(saved)) {
                List<ScriptArchive.Buffer> found = archive.buffers();
                if (!found.isEmpty() && !List.of(JniUtils.getMethodNames(block)).contains(GETTER)) {
                    archive.copyWithGetter(GETTER, found, extended);
                    replaceWith(extended);
                }
                return found;
            }
        } finally {
            Files.delete(saved);
            Files.delete(extended);
        }
    }

    /** The block and its parameters stay the same objects, since the program holds them. */
    private void replaceWith(Path file) {
        PtNDManager manager = (PtNDManager) Fields.read(PtSymbolBlock.class, "manager", block);
        ParameterList parameters = block.getDirectParameters();
        try (PtSymbolBlock loaded = JniUtils.loadModule(manager, file, true, new String[0], new String[0], true)) {
            for (NDArray array : JniUtils.moduleGetParams(loaded, manager)) {
                PtNDArray held = (PtNDArray) parameters.get(array.getName()).getArray();
                array.setRequiresGradient(JniUtils.requiresGrad(held));
                held.intern(array);
            }
            handleOf(block).set(handleOf(loaded).getAndSet(block.getHandle()));
        }
    }

    @SuppressWarnings("unchecked")
    private static AtomicReference<Long> handleOf(PtSymbolBlock block) {
        return (AtomicReference<Long>) Fields.read(PtSymbolBlock.class, "handle", block);
    }

    /** Returns the arrays that the module holds now, since a forward pass may replace one. */
    Map<String, NDArray> buffers(NDManager scope) {
        Map<String, NDArray> named = new LinkedHashMap<>();
        if (buffers.isEmpty()) {
            return named;
        }
        NDArray call = scope.create(0);
        call.setName("module_method:" + GETTER);
        NDList arrays = IValueUtils.forward(block, new NDList(call), true);
        for (int index = 0; index < buffers.size(); index++) {
            NDArray array = arrays.get(index);
            // DJL cannot show a sparse one, such as a graph's edges. It is a constant that all ranks have loaded.
            if (!array.isSparse()) {
                named.put(
                        prefix + buffers.get(index).name(),
                        array.getDataType() == DataType.COMPLEX64 ? array.real() : array);
            }
        }
        return named;
    }

    boolean hasBatchNorm() {
        return buffers.stream().anyMatch(buffer -> buffer.name().endsWith("running_mean"));
    }
}
