package io.github.horovod4j.internal.transport.net;

import io.github.horovod4j.internal.memory.NoInline;
import io.github.horovod4j.internal.settings.PortRange;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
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
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Listens and dials, and hands over a connection only once the other end has proved the job's secret. It has no thread:
 * nothing happens except in {@link #run}, and threads must take turns.
 */
public final class Network implements AutoCloseable {
    static {
        // This is our own relocated Netty. Left to choose, it would wake the program's SLF4J, which may complain.
        InternalLoggerFactory.setDefaultFactory(JdkLoggerFactory.INSTANCE);
        // It would also name channels after a network card, and warn where there is none. The key is relocated too.
        System.getProperties().putIfAbsent("io.netty.machineId", "02:00:00:00:00:00");
    }

    private static final boolean EPOLL = mayLoadLibrariesQuietly() && Epoll.isAvailable();
    private static final int BACKLOG = 1024;
    private static final long FIRST_REDIAL_NANOS = Duration.ofMillis(10).toNanos();
    private static final long MAX_REDIAL_NANOS = Duration.ofSeconds(1).toNanos();

    /** Pools would leave a cache behind in every thread that ever took a turn. */
    private static final UnpooledByteBufAllocator ALLOCATOR = UnpooledByteBufAllocator.DEFAULT;

    private final DrivenEventLoop loop =
            new DrivenEventLoop(EPOLL ? EpollIoHandler.newFactory() : NioIoHandler.newFactory());
    private final PendingConnections pending = new PendingConnections();
    private final Secret secret;
    private final Tls tls;
    private final long handshakeNanos;

    /** Gives each connection {@code handshakeTimeout} to open and prove itself. */
    public Network(Secret secret, Tls tls, Duration handshakeTimeout) {
        this.secret = secret;
        this.tls = tls;
        handshakeNanos = handshakeTimeout.toNanos();
    }

    /** Returns the network of a rank, whose settings say whether it encrypts. */
    public static Network ofRank(String secret, Settings settings) {
        Tls tls = settings.get(SettingTable.TLS) ? Tls.required() : Tls.onRequest();
        return new Network(new Secret(secret), tls, settings.get(SettingTable.CONNECT_TIMEOUT));
    }

    /** From Java 24, loading epoll prints a warning unless native access was granted. NIO is then the quiet choice. */
    private static boolean mayLoadLibrariesQuietly() {
        try {
            return Runtime.version().feature() < 24
                    || (boolean) Module.class.getMethod("isNativeAccessEnabled").invoke(Network.class.getModule());
        } catch (ReflectiveOperationException e) {
            return false;
        }
    }

    /**
     * Listens until the network closes, and returns the bound address. Each connection gets a new handler, which is
     * told nothing unless its peer proves the secret.
     */
    public InetSocketAddress listen(InetSocketAddress address, Supplier<ConnectionHandler> handlers)
            throws IOException {
        loop.takeOver();
        ChannelFuture bound = new ServerBootstrap()
                .group(loop)
                .channelFactory(() -> EPOLL ? new EpollServerSocketChannel() : new NioServerSocketChannel())
                .option(ChannelOption.SO_BACKLOG, BACKLOG)
                .option(ChannelOption.SO_REUSEADDR, true)
                .childHandler(initializer(channel -> {
                    pending.add(channel);
                    prepare(channel, Handshake.Role.LISTENER, pending, handlers.get());
                }))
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

    /** Listens on the first free port of a range, counting from a random one so that a host's ranks seldom collide. */
    public InetSocketAddress listen(InetAddress address, PortRange ports, Supplier<ConnectionHandler> handlers)
            throws IOException {
        int first = ThreadLocalRandom.current().nextInt(ports.count());
        for (int tried = 1; ; tried++) {
            try {
                int port = ports.low() + (first + tried) % ports.count();
                return listen(new InetSocketAddress(address, port), handlers);
            } catch (IOException e) {
                if (tried == ports.count()) {
                    throw tried == 1
                            ? e
                            : new IOException(
                                    e.getMessage() + ", nor on any other port of " + ports + ". Widen "
                                            + SettingTable.PORT_RANGE.name() + ".",
                                    e);
                }
            }
        }
    }

    /** Starts connecting to a resolved address, and returns the way to cancel. The handler is told how it went. */
    public Runnable dial(InetSocketAddress address, ConnectionHandler handler) {
        loop.takeOver();
        Dialer dialer = new Dialer(address, handler);
        dialer.dial();
        return dialer::cancel;
    }

    private static ChannelInitializer<Channel> initializer(Consumer<Channel> setUp) {
        return new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel channel) {
                setUp.accept(channel);
            }
        };
    }

    private void prepare(
            Channel channel, Handshake.Role role, HandshakeHandler.Observer observer, ConnectionHandler handler) {
        channel.config()
                .setAllocator(ALLOCATOR)
                .setRecvByteBufAllocator(new ReceiveAllocator())
                .setOption(ChannelOption.TCP_NODELAY, true);
        channel.pipeline()
                .addLast(new HandshakeHandler(new Handshake(role, secret, tls), tls, handshakeNanos, observer))
                .addLast(new Connection(channel, handler).decoder());
    }

    public static String describe(InetSocketAddress address) {
        String host = address.getHostString();
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + address.getPort();
    }

    /** Tells whether a connection that has been accepted is in its handshake. */
    public boolean isAccepting() {
        return !pending.isEmpty();
    }

    /** Makes this thread's writes go straight to their sockets. */
    public void takeOver() {
        loop.takeOver();
    }

    /** Handles what has happened, first waiting up to {@code maxWaitNanos} if nothing has. */
    public void run(long maxWaitNanos) {
        NoInline.call(
                (events, nanos) -> {
                    events.run(nanos);
                    return true;
                },
                loop,
                maxWaitNanos);
    }

    /** Ends the current wait, or else the next one. Any thread may call this. */
    public void wakeUp() {
        loop.wakeUp();
    }

    @Override
    public void close() {
        loop.shutdown();
    }

    /** Dials again if the listener closes without a reason, as it does when {@link PendingConnections} is full. */
    private final class Dialer implements HandshakeHandler.Observer {
        private final InetSocketAddress address;
        private final ConnectionHandler handler;
        private final long deadlineNanos = System.nanoTime() + handshakeNanos;
        private long backoffNanos = FIRST_REDIAL_NANOS;
        private @Nullable Channel latest;
        private boolean cancelled;

        Dialer(InetSocketAddress address, ConnectionHandler handler) {
            this.address = address;
            this.handler = handler;
        }

        void cancel() {
            cancelled = true;
            if (latest != null && latest.isOpen()) {
                Sockets.close(latest);
            }
        }

        void dial() {
            if (cancelled) {
                return;
            }
            ChannelFuture connected = new Bootstrap()
                    .group(loop)
                    .channelFactory(() -> EPOLL ? new EpollSocketChannel() : new NioSocketChannel())
                    .disableResolver()
                    .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, (int)
                            Math.min(Integer.MAX_VALUE, handshakeNanos / 1_000_000))
                    .handler(initializer(channel -> prepare(channel, Handshake.Role.DIALER, this, handler)))
                    .connect(address);
            latest = connected.channel();
            connected.addListener(done -> {
                if (!done.isSuccess()) {
                    handler.ended(Sockets.asReason(done.cause()));
                }
            });
        }

        @Override
        @SuppressWarnings("FutureReturnValueIgnored")
        public void failed(Channel channel, IOException reason) {
            if (cancelled
                    || reason instanceof ProtocolException
                    || System.nanoTime() + backoffNanos - deadlineNanos > 0) {
                handler.ended(reason);
            } else {
                loop.schedule(this::dial, backoffNanos, TimeUnit.NANOSECONDS);
                backoffNanos = Math.min(2 * backoffNanos, MAX_REDIAL_NANOS);
            }
        }
    }
}
