/** Measurements that a person starts by hand. */
package io.github.horovod4j.benchmarks;
