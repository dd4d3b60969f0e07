package io.github.horovod4j.tensorflow;

import io.github.horovod4j.internal.training.MasterWeights;
import java.util.ArrayList;
import java.util.List;
import org.tensorflow.Graph;
import org.tensorflow.GraphOperation;
import org.tensorflow.Operand;
import org.tensorflow.Operation;
import org.tensorflow.Output;
import org.tensorflow.framework.optimizers.Optimizer;
import org.tensorflow.op.Ops;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.family.TType;

/** The float32 variables that the optimizer updates in place of 16-bit ones, which would round updates away. */
final class Masters {
    /** Follows the variable's name. The optimizer names a slot by adding to that. */
    private static final String MARK = ".horovod4j-master";

    private final Ops tf;
    private final List<Operation> following = new ArrayList<>();
    private final List<Operation> rounding = new ArrayList<>();

    Masters(Ops tf) {
        this.tf = tf;
    }

    /** A master's slots are named as its variable's would be. */
    static String stateNameOf(String variable) {
        return (variable.endsWith(MARK) ? "master/" : "variables/") + variable.replace(MARK, "");
    }

    /** Returns what the optimizer should update: the variable itself, or its master. */
    <T extends TType> Output<?> weightsOf(Output<T> variable) {
        if (!MasterWeights.areNeededFor(Views.typeOf(variable.op().name(), variable.dataType()))) {
            return variable;
        }
        Operand<TFloat32> widened = tf.dtypes.cast(variable, TFloat32.class);
        Output<TFloat32> master = masterOf(variable, widened);
        Operand<T> rounded = tf.dtypes.cast(master, variable.type());
        following.add(tf.assign(master, tf.select(tf.math.equal(rounded, variable), master, widened))
                .op());
        rounding.add(tf.assign(variable, rounded).op());
        return master;
    }

    /** Minimizers that train the same variable share its master. */
    private Output<TFloat32> masterOf(Output<?> variable, Operand<TFloat32> initial) {
        Graph graph = Operations.of(variable).env();
        String name = variable.op().name() + MARK;
        GraphOperation master = graph.operation(name);
        if (master == null) {
            Ops init = tf.withInitScope();
            master = graph.opBuilder(Optimizer.VARIABLE_V2, name, init.scope())
                    .setAttr("shape", variable.shape())
                    .setAttr("dtype", initial.asOutput().dataType())
                    .build();
            init.assign(master.output(0), initial);
        }
        return master.output(0);
    }

    /** These take over each weight that is not its master's rounded value, so whoever writes one need not know. */
    List<Operation> following() {
        return following;
    }

    /** These overwrite the variables with their masters' rounded values. */
    List<Operation> rounding() {
        return rounding;
    }
}
