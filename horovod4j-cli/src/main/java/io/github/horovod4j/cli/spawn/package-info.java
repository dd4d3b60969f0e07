/** Starts one process on one host, here or through ssh, and stops it. */
@NullMarked
package io.github.horovod4j.cli.spawn;

import org.jspecify.annotations.NullMarked;
