/**
 * Decides which operations every rank is ready for, whether the ranks agree on them, and in what order and batches they
 * run. It holds no thread, socket or clock: it is handed calls, messages and the time.
 */
@NullMarked
package io.github.horovod4j.internal.negotiation;

import org.jspecify.annotations.NullMarked;
