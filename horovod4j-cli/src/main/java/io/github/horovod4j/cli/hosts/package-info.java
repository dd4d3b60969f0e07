/** Which hosts a job has, and how many slots: from a flag, a hostfile or Slurm. */
@NullMarked
package io.github.horovod4j.cli.hosts;

import org.jspecify.annotations.NullMarked;
