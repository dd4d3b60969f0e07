/** JMH benchmarks of the arithmetic, which {@code scripts/benchmark-kernels} runs. */
package io.github.horovod4j.benchmarks.kernel;
