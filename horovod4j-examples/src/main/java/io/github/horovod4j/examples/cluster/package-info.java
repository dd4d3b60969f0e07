/** K-means clustering of images that are spread over the ranks. */
@NullMarked
package io.github.horovod4j.examples.cluster;

import org.jspecify.annotations.NullMarked;
