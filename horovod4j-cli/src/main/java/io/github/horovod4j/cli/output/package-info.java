/** Merges the output of many ranks, a whole line at a time. */
@NullMarked
package io.github.horovod4j.cli.output;

import org.jspecify.annotations.NullMarked;
