/** The loop over the stages, the rule for who runs it, and the state of a job and its process sets. */
@NullMarked
package io.github.horovod4j.internal.engine;

import org.jspecify.annotations.NullMarked;
