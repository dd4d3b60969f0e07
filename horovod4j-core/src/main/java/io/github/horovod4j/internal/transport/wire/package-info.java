/** How the fields of a control message become bytes. */
@NullMarked
package io.github.horovod4j.internal.transport.wire;

import org.jspecify.annotations.NullMarked;
