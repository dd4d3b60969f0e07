/** Files as people save them, and words as shells read them. */
@NullMarked
package io.github.horovod4j.cli.text;

import org.jspecify.annotations.NullMarked;
