/** Authenticated Netty connections, for the rendezvous and the TCP transport. */
@NullMarked
package io.github.horovod4j.internal.transport.net;

import org.jspecify.annotations.NullMarked;
