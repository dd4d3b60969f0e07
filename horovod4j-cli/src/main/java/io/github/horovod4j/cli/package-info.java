/** The horovod4j command: one class for each subcommand, which reads flags and hands over to the packages below. */
@NullMarked
package io.github.horovod4j.cli;

import org.jspecify.annotations.NullMarked;
