/** Who is in the job, and on which host. */
@NullMarked
package io.github.horovod4j.internal.bootstrap.membership;

import org.jspecify.annotations.NullMarked;
