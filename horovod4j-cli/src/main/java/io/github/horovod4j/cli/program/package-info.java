/** What a rank runs: from a file, a command or an example's name to a full command line. */
@NullMarked
package io.github.horovod4j.cli.program;

import org.jspecify.annotations.NullMarked;
