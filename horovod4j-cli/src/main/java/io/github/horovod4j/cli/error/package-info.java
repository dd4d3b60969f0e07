/** The one way in which the command refuses. */
@NullMarked
package io.github.horovod4j.cli.error;

import org.jspecify.annotations.NullMarked;
