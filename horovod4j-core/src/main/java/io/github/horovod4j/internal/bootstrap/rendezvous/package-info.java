/** Where ranks find each other: each registers at one address and gets the whole roster back. */
@NullMarked
package io.github.horovod4j.internal.bootstrap.rendezvous;

import org.jspecify.annotations.NullMarked;
