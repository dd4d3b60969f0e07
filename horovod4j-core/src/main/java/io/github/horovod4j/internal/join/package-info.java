/** What makes the ranks' models alike again once all have joined. */
@NullMarked
package io.github.horovod4j.internal.join;

import org.jspecify.annotations.NullMarked;
