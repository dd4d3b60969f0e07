/** The transport between ranks that are threads of one JVM. */
@NullMarked
package io.github.horovod4j.internal.transport.inprocess;

import org.jspecify.annotations.NullMarked;
