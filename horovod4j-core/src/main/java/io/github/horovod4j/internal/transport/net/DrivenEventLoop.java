package io.github.horovod4j.internal.transport.net;

import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultChannelPromise;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.IoRegistration;
import io.netty.util.concurrent.AbstractScheduledEventExecutor;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.TimeUnit;

/**
 * An event loop with no thread of its own: it belongs to whichever thread ran it last. That lets a caller who is
 * blocked anyway do its own I/O, and saves two hand-offs. Netty's manual loop is tied to one thread for life.
 *
 * <p>Threads must take turns under a lock of their own. Only {@link #wakeUp} may be called out of turn.
 */
final class DrivenEventLoop extends AbstractScheduledEventExecutor implements IoEventLoop {
    private static final long NO_DEADLINE = -1;

    private final Queue<Runnable> tasks = new ArrayDeque<>();
    private final Promise<Object> termination = newPromise();
    private final Wait wait = new Wait();
    private final IoHandler handler;
    private volatile Thread owner = Thread.currentThread();
    private volatile boolean wakeRequested;

    DrivenEventLoop(IoHandlerFactory handlers) {
        handler = handlers.newHandler(this);
        handler.initialize();
    }

    /** Makes the calling thread the loop's own. */
    void takeOver() {
        Thread current = Thread.currentThread();
        if (!current.equals(owner)) {
            owner = current;
        }
    }

    /** Handles I/O, timers and tasks, first waiting up to {@code maxWaitNanos} if there are none. */
    void run(long maxWaitNanos) {
        takeOver();
        wait.untilNanos = NO_DEADLINE;
        if (maxWaitNanos > 0) {
            long timerNanos = nextScheduledTaskDeadlineNanos();
            long limitNanos = ticker().nanoTime() + maxWaitNanos;
            wait.untilNanos = timerNanos == NO_DEADLINE ? limitNanos : Math.min(timerNanos, limitNanos);
        }
        handler.run(wait);
        if (maxWaitNanos > 0) {
            wakeRequested = false;
        }
        if (nextScheduledTaskDeadlineNanos() != NO_DEADLINE) {
            fetchFromScheduledTaskQueue(tasks);
        }
        for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
            safeExecute(task);
        }
    }

    /** Ends the current wait, or else the next one. */
    synchronized void wakeUp() {
        wakeRequested = true;
        // After shutdown the handler's descriptor may already belong to something else.
        if (!isShutdown()) {
            handler.wakeup();
        }
    }

    /** Closes every channel and frees the selector. */
    @Override
    @SuppressWarnings("deprecation")
    public synchronized void shutdown() {
        if (!isShutdown()) {
            takeOver();
            handler.prepareToDestroy();
            run(0);
            cancelScheduledTasks();
            handler.destroy();
            termination.setSuccess(this);
        }
    }

    @Override
    public boolean inEventLoop(Thread thread) {
        return thread.equals(owner);
    }

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
    }

    @Override
    public Future<IoRegistration> register(IoHandle handle) {
        try {
            return newSucceededFuture(handler.register(handle));
        } catch (Exception e) {
            return newFailedFuture(e);
        }
    }

    @Override
    @SuppressWarnings("deprecation")
    public ChannelFuture register(Channel channel) {
        return register(new DefaultChannelPromise(channel, this));
    }

    @Override
    @SuppressWarnings("deprecation")
    public ChannelFuture register(ChannelPromise promise) {
        return register(promise.channel(), promise);
    }

    @Override
    @SuppressWarnings("deprecation")
    public ChannelFuture register(Channel channel, ChannelPromise promise) {
        channel.unsafe().register(this, promise);
        return promise;
    }

    @Override
    public boolean isCompatible(Class<? extends IoHandle> handleType) {
        return handler.isCompatible(handleType);
    }

    @Override
    public boolean isIoType(Class<? extends IoHandler> handlerType) {
        return handler.getClass().equals(handlerType);
    }

    @Override
    public IoEventLoop parent() {
        return this;
    }

    @Override
    public IoEventLoop next() {
        return this;
    }

    @Override
    public Future<?> shutdownGracefully(long quietPeriod, long timeout, TimeUnit unit) {
        shutdown();
        return termination;
    }

    @Override
    public Future<?> terminationFuture() {
        return termination;
    }

    @Override
    public boolean isShuttingDown() {
        return termination.isDone();
    }

    @Override
    public boolean isShutdown() {
        return termination.isDone();
    }

    @Override
    public boolean isTerminated() {
        return termination.isDone();
    }

    @Override
    public boolean awaitTermination(long timeout, TimeUnit unit) throws InterruptedException {
        return termination.await(timeout, unit);
    }

    private final class Wait implements IoHandlerContext {
        private long untilNanos = NO_DEADLINE;

        @Override
        public boolean canBlock() {
            // Netty's NIO loop would otherwise clear the interrupt of a caller that sleeps here.
            return untilNanos != NO_DEADLINE
                    && !wakeRequested
                    && tasks.isEmpty()
                    && !Thread.currentThread().isInterrupted();
        }

        @Override
        public long delayNanos(long systemNanos) {
            return Math.max(0, untilNanos - ticker().nanoTime());
        }

        @Override
        public long deadlineNanos() {
            return untilNanos;
        }
    }
}
