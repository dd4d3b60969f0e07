package io.github.horovod4j.internal.net;

import io.github.horovod4j.internal.text.Words;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.util.internal.logging.InternalLoggerFactory;
import io.netty.util.internal.logging.JdkLoggerFactory;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.function.Supplier;

/**
 * Listens and dials, and hands over a connection only once the other end has proved the job's secret. It has no thread:
 * nothing happens except in {@link #run}, and threads must take turns.
 */
public final class Network implements AutoCloseable {
    static {
        // This is our own relocated Netty. Left to choose, it would wake the program's SLF4J, which may complain.
        InternalLoggerFactory.setDefaultFactory(JdkLoggerFactory.INSTANCE);
    }

    private static final boolean EPOLL = mayLoadLibrariesQuietly() && Epoll.isAvailable();
    private static final int BACKLOG = 1024;

    /** Pools would leave a cache behind in every thread that ever took a turn. */
    private static final UnpooledByteBufAllocator ALLOCATOR = UnpooledByteBufAllocator.DEFAULT;

    private final DrivenEventLoop loop =
            new DrivenEventLoop(EPOLL ? EpollIoHandler.newFactory() : NioIoHandler.newFactory());
    private final Secret secret;
    private final long handshakeNanos;

    /** Gives each connection {@code handshakeTimeout} to open and prove itself. */
    public Network(Secret secret, Duration handshakeTimeout) {
        this.secret = secret;
        handshakeNanos = handshakeTimeout.toNanos();
    }

    /** From Java 24, loading epoll prints a warning unless native access was granted. NIO is then the polite choice. */
    private static boolean mayLoadLibrariesQuietly() {
        try {
            return Runtime.version().feature() < 24
                    || (boolean) Module.class.getMethod("isNativeAccessEnabled").invoke(Network.class.getModule());
        } catch (ReflectiveOperationException e) {
            return false;
        }
    }

    /** Listens until the network closes, with a new conversation for each connection. Returns the bound address. */
    public InetSocketAddress listen(InetSocketAddress address, Supplier<Conversation> conversations)
            throws IOException {
        loop.takeOver();
        ChannelFuture bound = new ServerBootstrap()
                .group(loop)
                .channelFactory(() -> EPOLL ? new EpollServerSocketChannel() : new NioServerSocketChannel())
                .option(ChannelOption.SO_BACKLOG, BACKLOG)
                .option(ChannelOption.SO_REUSEADDR, true)
                .childHandler(initializer(Handshake.Role.LISTENER, conversations))
                .bind(address);
        while (!bound.isDone()) {
            loop.run(0);
        }
        if (!bound.isSuccess()) {
            throw new IOException(
                    "cannot listen on " + describe(address) + ": " + Words.reason(bound.cause()), bound.cause());
        }
        return (InetSocketAddress) bound.channel().localAddress();
    }

    /** Starts connecting to a resolved address. The conversation hears how it went. */
    public void dial(InetSocketAddress address, Conversation conversation) {
        loop.takeOver();
        ChannelFuture connected = new Bootstrap()
                .group(loop)
                .channelFactory(() -> EPOLL ? new EpollSocketChannel() : new NioSocketChannel())
                .disableResolver()
                .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, (int)
                        Math.min(Integer.MAX_VALUE, handshakeNanos / 1_000_000))
                .handler(initializer(Handshake.Role.DIALER, () -> conversation))
                .connect(address);
        connected.addListener(done -> {
            if (!done.isSuccess()) {
                conversation.ended(new IOException(Words.reason(done.cause()), done.cause()));
            }
        });
    }

    private ChannelInitializer<Channel> initializer(Handshake.Role role, Supplier<Conversation> conversations) {
        return new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel channel) {
                channel.config()
                        .setAllocator(ALLOCATOR)
                        .setRecvByteBufAllocator(new ReadTarget())
                        .setOption(ChannelOption.TCP_NODELAY, true);
                channel.pipeline()
                        .addLast(new Connection(
                                        channel, new Handshake(role, secret), handshakeNanos, conversations.get())
                                .handler());
            }
        };
    }

    public static String describe(InetSocketAddress address) {
        String host = address.getHostString();
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + address.getPort();
    }

    /** Makes this thread's writes go straight to their sockets. */
    public void takeOver() {
        loop.takeOver();
    }

    /** Handles what has happened, first waiting up to {@code maxWaitNanos} if nothing has. */
    public void run(long maxWaitNanos) {
        loop.run(maxWaitNanos);
    }

    /** Ends the current wait, or else the next one. Any thread may call this. */
    public void wakeUp() {
        loop.wakeUp();
    }

    @Override
    public void close() {
        loop.shutdown();
    }
}
