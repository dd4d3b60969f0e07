/** The flags and config file of horovodrun, turned into the library's settings. */
@NullMarked
package io.github.horovod4j.cli.options;

import org.jspecify.annotations.NullMarked;
