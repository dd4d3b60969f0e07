/** Training that goes on while workers come and go, and resumes from checkpoints. */
@NullMarked
package io.github.horovod4j.elastic;

import org.jspecify.annotations.NullMarked;
