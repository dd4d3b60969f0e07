/** Memory shared between processes of one host. */
@NullMarked
package io.github.horovod4j.internal.transport.shm;

import org.jspecify.annotations.NullMarked;
