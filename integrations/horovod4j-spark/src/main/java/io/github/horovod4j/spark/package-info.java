/** Jobs whose ranks are Spark tasks. Start at {@link io.github.horovod4j.spark.HorovodSpark}. */
@NullMarked
package io.github.horovod4j.spark;

import org.jspecify.annotations.NullMarked;
