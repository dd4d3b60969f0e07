package io.github.horovod4j.internal.negotiation;

import io.github.horovod4j.internal.jit.NoInline;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.UnaryOperator;

/**
 * Lets a topic travel as a small number after its first use on a stream of messages.
 *
 * <p>The writer alone picks the numbers and says when it reuses one, so the two ends cannot fall out of step and ranks
 * need not agree on what is cached. The reader gets the whole topic back, and checks it like any other.
 */
final class TopicCache {
    private static final int UNCACHED = 0;

    private TopicCache() {}

    /** The sending end. It writes 0 and a topic, 2n+1 and a topic to keep as number n, or 2n+2 for the one kept. */
    static final class Writer {
        private final int capacity;
        private final CacheRoom room;
        private final Map<Topic, Integer> numbers = new HashMap<>();
        private final List<Topic> topics = new ArrayList<>();

        /** Training repeats its names in a cycle, and evicting the oldest would miss every time on a long one. */
        private final SplittableRandom victims = new SplittableRandom(0);

        Writer(int capacity) {
            this.capacity = capacity;
            room = new CacheRoom(capacity);
        }

        @SuppressWarnings("ReferenceEquality")
        void write(Topic topic, WireWriter out) {
            int hint = topic.numberHint;
            if (hint < topics.size() && topics.get(hint) == topic) {
                out.number(2L * hint + 2);
                return;
            }
            Integer known = numbers.get(topic);
            if (known != null) {
                topics.set(known, topic);
                topic.numberHint = known;
                out.number(2L * known + 2);
            } else {
                NoInline.call(() -> topic.write(out.number(capacity == 0 ? UNCACHED : 2L * keep(topic) + 1)));
            }
        }

        private int keep(Topic topic) {
            int number = room.admits(topic.name(), topics.size()) ? topics.size() : victims.nextInt(topics.size());
            if (number == topics.size()) {
                topics.add(topic);
            } else {
                numbers.remove(topics.set(number, topic));
            }
            numbers.put(topic, number);
            return number;
        }
    }

    /** The receiving end. */
    static final class Reader {
        private final List<Topic> topics = new ArrayList<>();
        private final UnaryOperator<Topic> interner;

        /** The {@code interner} returns the instance that this rank's own calls use for a topic. */
        Reader(UnaryOperator<Topic> interner) {
            this.interner = interner;
        }

        Topic read(WireReader in) {
            int code = in.number(2 * topics.size() + 1);
            if (code != UNCACHED && code % 2 == 0) {
                Topic topic = topics.get((code - 1) / 2);
                return topic.isForgotten() ? keep(topic, (code - 1) / 2) : topic;
            }
            Topic[] whole = new Topic[1];
            NoInline.call(() -> whole[0] = code == UNCACHED ? Topic.read(in) : keep(Topic.read(in), (code - 1) / 2));
            return whole[0];
        }

        private Topic keep(Topic read, int number) {
            Topic topic = interner.apply(read);
            if (number == topics.size()) {
                topics.add(topic);
            } else {
                topics.set(number, topic);
            }
            return topic;
        }
    }
}
