package io.github.horovod4j.internal.elastic;

import java.util.List;
import java.util.OptionalInt;

/** What the launcher learns from its {@link ElasticServer}. Workers have numbers of their own, which outlast ranks. */
public interface ElasticEvents {
    /** The workers are in rank order. */
    void formed(long generation, List<Integer> workers);

    /** The worker holds a commit that is newer than any from before its generation. */
    void committed(int worker);

    /** The worker was told to stop, or is no longer wanted, and has left with nothing lost. */
    void left(int worker);

    /** The worker is at fault and is out of the job, but may still be running. */
    void evicted(int worker, String reason);

    /** Training has ended on these workers, and all others are dismissed. */
    void finished(List<Integer> workers);

    void failed(OptionalInt worker, String reason);
}
