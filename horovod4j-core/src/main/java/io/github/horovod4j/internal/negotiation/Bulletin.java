package io.github.horovod4j.internal.negotiation;

import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.List;

/** What this rank has to tell some of its neighbours. Entries gather, and all those neighbours get the same bytes. */
final class Bulletin {
    /** The kinds of entry. */
    enum Entry {
        VOTE,
        JOINED,
        VERDICT,
        ALL_JOINED,
        ORDER;

        static final List<Entry> ALL = List.of(values());
    }

    private final int[] readers;
    private final TopicCache.Writer topics;
    private final WireWriter message = new WireWriter();

    Bulletin(int[] readers, int cacheCapacity) {
        this.readers = readers;
        topics = new TopicCache.Writer(cacheCapacity);
    }

    void add(Entry entry, Vote vote) {
        if (readers.length > 0) {
            vote.write(message.choice(entry), topics);
        }
    }

    void add(Entry entry, Electorate.Joiner joiner) {
        if (readers.length > 0) {
            joiner.write(message.choice(entry));
        }
    }

    void addOrder(Batch<? extends Call> batch) {
        if (readers.length > 0) {
            message.choice(Entry.ORDER).number(batch.calls().size());
            for (Call call : batch.calls()) {
                topics.write(call.topic(), message);
            }
            batch.tactic().write(message);
        }
    }

    boolean isEmpty() {
        return message.lengthBytes() == 0;
    }

    void publish(Negotiator.Host<?> host) {
        if (!isEmpty()) {
            for (int reader : readers) {
                host.send(reader, message);
            }
            message.clear();
        }
    }
}
