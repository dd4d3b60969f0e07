/** The ranks that {@code scripts/benchmark} starts. They use the public API alone. */
package io.github.horovod4j.benchmarks.driver;
