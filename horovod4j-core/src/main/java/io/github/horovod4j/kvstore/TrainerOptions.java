package io.github.horovod4j.kvstore;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.training.UpdateRule;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What a {@link KvTrainer} does with gradients. Immutable: each {@code with} method returns a changed copy. */
public final class TrainerOptions {
    private static final TrainerOptions DEFAULTS = new TrainerOptions(null, null);

    final @Nullable UpdateRule optimizer;
    private final @Nullable Boolean updateOnKvStore;

    private TrainerOptions(@Nullable UpdateRule optimizer, @Nullable Boolean updateOnKvStore) {
        this.optimizer = optimizer;
        this.updateOnKvStore = updateOnKvStore;
    }

    /** Returns options with no update rule, and with {@code updateOnKvStore} unset. */
    public static TrainerOptions defaults() {
        return DEFAULTS;
    }

    /** Updates the weights by this rule. */
    public TrainerOptions withRule(UpdateRule rule) {
        return new TrainerOptions(requireNonNull(rule, "rule"), updateOnKvStore);
    }

    /** Runs the update on the servers if true, and on every worker if false. {@link KvTrainer} has the table. */
    public TrainerOptions withUpdateOnKvStore(boolean onStore) {
        return new TrainerOptions(optimizer, onStore);
    }

    /** Decides where the update runs, or throws {@link IllegalArgumentException} with the reason and the remedy. */
    boolean updatesOnStore(Mode mode) {
        String reason = "in the mode " + mode + " the update must run on the store, since workers never meet to share"
                + " a gradient, but ";
        if (mode != Mode.SYNCHRONOUS && Objects.equals(updateOnKvStore, false)) {
            throw new IllegalArgumentException(
                    reason + "updateOnKvStore is false. Leave it unset, or open the store as SYNCHRONOUS");
        }
        if (mode != Mode.SYNCHRONOUS && optimizer == null) {
            throw new IllegalArgumentException(
                    reason + "there is no update rule. Give one with withRule, or open the store as SYNCHRONOUS");
        }
        if (Objects.equals(updateOnKvStore, true) && optimizer == null) {
            throw new IllegalArgumentException(
                    "updateOnKvStore is true, but there is no update rule. Give one with withRule, or unset it");
        }
        return Objects.requireNonNullElse(updateOnKvStore, optimizer != null);
    }
}
