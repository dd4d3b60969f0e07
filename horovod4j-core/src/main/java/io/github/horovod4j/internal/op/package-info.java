/** The values that pass between the stages: a rank's request, and the response that all ranks agree on. */
@NullMarked
package io.github.horovod4j.internal.op;

import org.jspecify.annotations.NullMarked;
