/** Runs a job: takes calls from any thread, negotiates them, moves their data, and watches the clock and the peers. */
@NullMarked
package io.github.horovod4j.internal.runtime;

import org.jspecify.annotations.NullMarked;
