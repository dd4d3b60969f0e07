/** Examines hosts and the links between them. */
@NullMarked
package io.github.horovod4j.cli.doctor;

import org.jspecify.annotations.NullMarked;
