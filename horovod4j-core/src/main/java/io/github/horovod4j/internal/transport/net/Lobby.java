package io.github.horovod4j.internal.transport.net;

import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.text.Words;
import io.netty.channel.Channel;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * The callers of one port that have not yet proved the secret. When it is full the oldest goes, never the newcomer, so
 * nobody can shut the door by standing in it. The silent wait apart, and cannot push out one that has greeted. A rank
 * that is pushed out all the same dials again.
 */
final class Lobby implements Greeter.Observer {
    static final int PLACES_PER_QUEUE = 512;

    private final Set<Channel> silent = new LinkedHashSet<>();
    private final Set<Channel> greeted = new LinkedHashSet<>();
    private long turnedAway;

    void enter(Channel channel) {
        join(silent, channel);
    }

    @Override
    public void greeted(Channel channel) {
        silent.remove(channel);
        join(greeted, channel);
    }

    @Override
    public void proved(Channel channel) {
        greeted.remove(channel);
    }

    @Override
    public void failed(Channel channel, IOException reason) {
        silent.remove(channel);
        greeted.remove(channel);
        // Only the 1st, 2nd, 4th, 8th and so on, or strangers could fill the log.
        if (Long.bitCount(++turnedAway) == 1) {
            Log.debug("Turned away caller number " + turnedAway + " of "
                    + channel.parent().localAddress() + ", from " + channel.remoteAddress() + ": "
                    + Words.reason(reason) + ".");
        }
    }

    private static void join(Set<Channel> queue, Channel channel) {
        queue.add(channel);
        if (queue.size() > PLACES_PER_QUEUE) {
            // Not now: an event of a closed descriptor could be pending, and reach the next socket to get its number.
            channel.eventLoop().execute(() -> trim(queue));
        }
    }

    private static void trim(Set<Channel> queue) {
        while (queue.size() > PLACES_PER_QUEUE) {
            Channel oldest = queue.iterator().next();
            queue.remove(oldest);
            Sockets.close(oldest);
        }
    }
}
