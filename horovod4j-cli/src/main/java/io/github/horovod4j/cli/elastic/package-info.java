/** Which hosts an elastic job may use, and where it needs a new worker. */
@NullMarked
package io.github.horovod4j.cli.elastic;

import org.jspecify.annotations.NullMarked;
