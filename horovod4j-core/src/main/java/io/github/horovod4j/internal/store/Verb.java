package io.github.horovod4j.internal.store;

import java.util.List;

/**
 * What a question asks. A question is one packet: its verb, an id, a table's number, and a body. An answer repeats the
 * id, says whether it is a refusal, and has a body.
 */
enum Verb {
    /** Changes or fetches some cells. The body is a {@link Piece}. */
    MOVE,
    /** Keeps or undoes a {@link Transaction}. */
    SETTLE,
    /** Moves the client's clock on, and is answered once all clocks have reached a given time. */
    CLOCK,
    CREATE,
    DESTROY,
    /** Asks for the optimizer's count of steps and the names of its slots. */
    DESCRIBE,
    /** Sets those, and zeroes the slots. */
    RESET,
    /** Is answered once every rank has met or finished. */
    MEET,
    /** Says that the client will ask no more, and is answered once all have. */
    FINISH;

    static final List<Verb> ALL = List.of(values());
}
