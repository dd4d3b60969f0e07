/** Finds the fastest way to run a job's allreduces by trying ways out while it trains. */
@NullMarked
package io.github.horovod4j.internal.controller.autotune;

import org.jspecify.annotations.NullMarked;
