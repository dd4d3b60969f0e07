/** One rank of the benchmark. It uses the library's public API alone, so any launcher can start it. */
@NullMarked
package io.github.horovod4j.cli.bench;

import org.jspecify.annotations.NullMarked;
