/** How a call can fail: alone, with the whole job, or because an elastic job goes on without this worker. */
@NullMarked
package io.github.horovod4j.error;

import org.jspecify.annotations.NullMarked;
