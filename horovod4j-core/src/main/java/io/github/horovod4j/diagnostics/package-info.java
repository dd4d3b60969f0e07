/** What a job tells of itself while it runs. */
@NullMarked
package io.github.horovod4j.diagnostics;

import org.jspecify.annotations.NullMarked;
