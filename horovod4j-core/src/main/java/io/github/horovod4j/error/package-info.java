/** The two ways in which a call can fail: alone, or with the whole job. */
@NullMarked
package io.github.horovod4j.error;

import org.jspecify.annotations.NullMarked;
