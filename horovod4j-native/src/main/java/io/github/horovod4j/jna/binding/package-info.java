/** The little of MPI that the transport needs, and two ways to call it. */
@NullMarked
package io.github.horovod4j.jna.binding;

import org.jspecify.annotations.NullMarked;
