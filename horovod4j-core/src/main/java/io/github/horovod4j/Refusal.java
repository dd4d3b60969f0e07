package io.github.horovod4j;

import org.jspecify.annotations.Nullable;

/** Why a call cannot run. The message completes the sentence "rank 1 was refused, because ...". */
final class Refusal extends RuntimeException {
    private static final long serialVersionUID = 1L;

    Refusal(String why) {
        super(why);
    }

    Refusal(String why, Throwable cause) {
        super(why, cause);
    }

    /** Refuses a null, which would otherwise throw before the call had taken its turn. */
    static <T> T present(@Nullable T argument, String what) {
        if (argument == null) {
            throw new Refusal("its " + what + " is null");
        }
        return argument;
    }
}
