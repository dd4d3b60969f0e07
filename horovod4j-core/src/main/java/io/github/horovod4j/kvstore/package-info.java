/**
 * A parameter store on the job's own ranks, for models that are huge and sparsely updated, or workers of uneven speed.
 * Start at {@link io.github.horovod4j.kvstore.KvStore}.
 */
@NullMarked
package io.github.horovod4j.kvstore;

import org.jspecify.annotations.NullMarked;
