package io.github.horovod4j.internal.transport.net;

import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.text.Words;
import io.netty.channel.Channel;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * The connections to this process that have not yet proved the secret. When a queue is full its oldest is closed, so
 * idle connections cannot keep a rank out. Those that have sent nothing queue apart, and cannot evict one that has sent
 * its greeting. A rank that is evicted all the same dials again.
 */
final class PendingConnections implements HandshakeHandler.Observer {
    static final int MAX_PER_QUEUE = 512;

    private final Set<Channel> silent = new LinkedHashSet<>();
    private final Set<Channel> greeted = new LinkedHashSet<>();
    private long rejectedCount;

    boolean isEmpty() {
        return silent.isEmpty() && greeted.isEmpty();
    }

    void add(Channel channel) {
        enqueue(silent, channel);
    }

    void closeAll() {
        trim(silent, 0);
        trim(greeted, 0);
    }

    @Override
    public void greeted(Channel channel) {
        silent.remove(channel);
        enqueue(greeted, channel);
    }

    @Override
    public void authenticated(Channel channel) {
        greeted.remove(channel);
    }

    @Override
    public void failed(Channel channel, IOException reason) {
        silent.remove(channel);
        greeted.remove(channel);
        // Only the 1st, 2nd, 4th, 8th and so on, or a flood could fill the log.
        if (Long.bitCount(++rejectedCount) == 1) {
            Log.debug("Rejected connection number " + rejectedCount + " to "
                    + channel.parent().localAddress() + ", from " + channel.remoteAddress() + ": "
                    + Words.reason(reason) + ".");
        }
    }

    private static void enqueue(Set<Channel> queue, Channel channel) {
        queue.add(channel);
        if (queue.size() > MAX_PER_QUEUE) {
            // Not now: an event of a closed descriptor could be pending, and reach the next socket to get its number.
            channel.eventLoop().execute(() -> trim(queue, MAX_PER_QUEUE));
        }
    }

    private static void trim(Set<Channel> queue, int maxSize) {
        while (queue.size() > maxSize) {
            Channel oldest = queue.iterator().next();
            queue.remove(oldest);
            Sockets.close(oldest);
        }
    }
}
