/**
 * The parameter store's protocol. Every rank is a {@link io.github.horovod4j.internal.store.StoreClient} and may be a
 * {@link io.github.horovod4j.internal.store.StoreServer}, and the engine steps both. Data waits at its sender: a server
 * applies each packet as it comes, so its memory does not grow with the load.
 */
@NullMarked
package io.github.horovod4j.internal.store;

import org.jspecify.annotations.NullMarked;
