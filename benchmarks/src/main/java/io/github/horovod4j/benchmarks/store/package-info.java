/** The programs behind {@code scripts/benchmark-store}. */
@NullMarked
package io.github.horovod4j.benchmarks.store;

import org.jspecify.annotations.NullMarked;
