/** Turns a timeline into a short report. */
@NullMarked
package io.github.horovod4j.cli.timeline;

import org.jspecify.annotations.NullMarked;
