/** Who is in the job, and on which host. */
@NullMarked
package io.github.horovod4j.internal.membership;

import org.jspecify.annotations.NullMarked;
