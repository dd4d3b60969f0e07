/** What a program can tell a job in code. */
@NullMarked
package io.github.horovod4j.config;

import org.jspecify.annotations.NullMarked;
