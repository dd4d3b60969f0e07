/** Finds the requests that all ranks have made, checks that they agree, and fuses them into responses. */
@NullMarked
package io.github.horovod4j.internal.controller;

import org.jspecify.annotations.NullMarked;
