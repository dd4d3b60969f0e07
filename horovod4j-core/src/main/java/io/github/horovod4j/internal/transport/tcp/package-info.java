/** The TCP back end. Every pipe begins as a socket, and moves into shared memory if both ends can see the same. */
@NullMarked
package io.github.horovod4j.internal.transport.tcp;

import org.jspecify.annotations.NullMarked;
