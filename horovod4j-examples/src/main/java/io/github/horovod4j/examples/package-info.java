/** Short programs on the public API alone. {@code examples.properties} gives each the name that the launcher knows. */
@NullMarked
package io.github.horovod4j.examples;

import org.jspecify.annotations.NullMarked;
