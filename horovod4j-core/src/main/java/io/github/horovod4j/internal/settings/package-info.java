/** The one table of settings, and how their values are found. */
@NullMarked
package io.github.horovod4j.internal.settings;

import org.jspecify.annotations.NullMarked;
