package io.github.horovod4j.tensorflow;

import static org.tensorflow.internal.c_api.global.tensorflow.TF_OperationToNodeDef;

import com.google.protobuf.InvalidProtocolBufferException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.bytedeco.javacpp.PointerScope;
import org.tensorflow.Graph;
import org.tensorflow.GraphOperation;
import org.tensorflow.Operand;
import org.tensorflow.OperationBuilder;
import org.tensorflow.Output;
import org.tensorflow.TensorFlow;
import org.tensorflow.framework.optimizers.Optimizer;
import org.tensorflow.internal.c_api.TF_Buffer;
import org.tensorflow.internal.c_api.TF_Status;
import org.tensorflow.op.Ops;
import org.tensorflow.op.Scope;
import org.tensorflow.proto.NodeDef;
import org.tensorflow.proto.OpDef;

/** Walks, inspects and copies a graph's operations. */
final class Operations {
    /** The names of the operations that minimizers add begin with this. */
    static final String SCOPE = "horovod4j";

    private static final Map<String, OpDef> DEFINITIONS = TensorFlow.registeredOpList().getOpList().stream()
            .collect(Collectors.toMap(OpDef::getName, definition -> definition));

    private static final Set<String> RESOURCE_READERS =
            Set.of("ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape", "VarIsInitializedOp");

    private Operations() {}

    static GraphOperation of(Operand<?> operand) {
        return (GraphOperation) operand.op();
    }

    static Ops scopeIn(Graph graph) {
        return Ops.create(graph).withSubScope(SCOPE);
    }

    /** Returns some operations in the order in which they were made. Outside loops, inputs so come first. */
    static List<GraphOperation> inOrder(Graph graph, Predicate<GraphOperation> wanted) {
        List<GraphOperation> all = new ArrayList<>();
        graph.operations().forEachRemaining(all::add);
        return all.stream().filter(wanted).toList();
    }

    /** Returns these operations, and all that run before them. */
    static Set<GraphOperation> neededFor(Graph graph, Collection<GraphOperation> ends) {
        Set<GraphOperation> needed = new HashSet<>(graph.subgraphToOps(new HashSet<>(ends)));
        needed.addAll(ends);
        return needed;
    }

    /** Returns {@code start} and what it reads, directly or not, looking no further than where {@code passes} fails. */
    static Set<GraphOperation> readBy(GraphOperation start, Predicate<GraphOperation> passes) {
        Set<GraphOperation> seen = new HashSet<>();
        Deque<GraphOperation> left = new ArrayDeque<>(List.of(start));
        while (!left.isEmpty()) {
            GraphOperation next = left.remove();
            if (seen.add(next) && passes.test(next)) {
                next.inputs().forEach(input -> left.add(of(input)));
            }
        }
        return seen;
    }

    /** Tells whether an operation may write to a variable that is one of its inputs. */
    static boolean mayWrite(GraphOperation operation, GraphOperation variable) {
        if (!variable.type().equals(Optimizer.VARIABLE_V2)) {
            return !RESOURCE_READERS.contains(operation.type());
        }
        // References come before values among the inputs.
        long references =
                argumentsOf(operation).stream().filter(OpDef.ArgDef::getIsRef).count();
        return IntStream.range(0, (int) references)
                .anyMatch(index -> of(operation.input(index)).equals(variable));
    }

    private static List<OpDef.ArgDef> argumentsOf(GraphOperation operation) {
        return DEFINITIONS
                .getOrDefault(operation.type(), OpDef.getDefaultInstance())
                .getInputArgList();
    }

    static NodeDef nodeOf(GraphOperation operation) {
        PointerScope scope = new PointerScope();
        try (scope) {
            TF_Buffer buffer = TF_Buffer.newBuffer();
            TF_Status status = TF_Status.newStatus();
            TF_OperationToNodeDef(operation.getUnsafeNativeHandle(), buffer, status);
            status.throwExceptionIfNotOK();
            return NodeDef.parseFrom(buffer.dataAsByteBuffer());
        } catch (InvalidProtocolBufferException damaged) {
            throw new IllegalStateException("TensorFlow cannot describe \"" + operation.name() + "\".", damaged);
        }
    }

    /** Makes an operation like this one, that depends on the replacements of what it depends on. */
    static GraphOperation copy(Scope scope, GraphOperation operation, UnaryOperator<GraphOperation> replacement) {
        OperationBuilder builder = builderLike(scope, operation, operation.type(), replacement);
        Output<?>[] inputs = inputsOf(operation, replacement).toArray(Output<?>[]::new);
        int next = 0;
        for (OpDef.ArgDef argument : argumentsOf(operation)) {
            if (argument.getNumberAttr().isEmpty() && argument.getTypeListAttr().isEmpty()) {
                builder.addInput(inputs[next++]);
            } else {
                int end = next + operation.inputListLength(argument.getName());
                builder.addInputList(Arrays.copyOfRange(inputs, next, end));
                next = end;
            }
        }
        // An operation whose type is one of the graph's functions has no definition.
        Arrays.stream(inputs, next, inputs.length).forEach(builder::addInput);
        nodeOf(operation).getAttrMap().forEach(builder::setAttr);
        return (GraphOperation) builder.build();
    }

    /** Begins an operation with this one's name and device, and the replacements of its control inputs. */
    static OperationBuilder builderLike(
            Scope scope, GraphOperation operation, String type, UnaryOperator<GraphOperation> replacement) {
        OperationBuilder builder =
                operation.env().opBuilder(type, scope.makeOpName("of") + "/" + operation.name(), scope);
        operation.controlInputs().forEach(control -> builder.addControlInput(replacement.apply(control)));
        return builder.setDevice(nodeOf(operation).getDevice());
    }

    static List<Output<?>> inputsOf(GraphOperation operation, UnaryOperator<GraphOperation> replacement) {
        return operation.inputs().stream()
                .<Output<?>>map(input ->
                        replacement.apply(of(input)).output(input.asOutput().index()))
                .toList();
    }
}
