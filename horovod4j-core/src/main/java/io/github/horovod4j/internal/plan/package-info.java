/** Turns a response into steps. A plan depends on sizes and the topology alone, so it is built once. */
@NullMarked
package io.github.horovod4j.internal.plan;

import org.jspecify.annotations.NullMarked;
