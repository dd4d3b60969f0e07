/** Watches the stages from the side, for lost ranks, stalls and deadlock. */
@NullMarked
package io.github.horovod4j.internal.health;

import org.jspecify.annotations.NullMarked;
