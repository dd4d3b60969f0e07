package io.github.horovod4j.internal.transport.net;

import io.netty.channel.ChannelException;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.SingleThreadIoEventLoop;
import io.netty.util.concurrent.RejectedExecutionHandlers;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Netty's event loop, but with no thread of its own: it belongs to whichever thread ran it last. That lets a caller who
 * is blocked anyway do its own I/O, and saves two hand-offs. Netty's manual loop is tied to one thread for life.
 *
 * <p>Threads must take turns under a lock of their own. Only {@link #wakeUp} may be called out of turn.
 */
final class DrivenEventLoop extends SingleThreadIoEventLoop {
    private static final long NO_DEADLINE = -1;

    private final Queue<Runnable> tasks = new ArrayDeque<>();
    private final Wait wait = new Wait();
    private final IoHandler handler;
    private volatile Thread owner = Thread.currentThread();
    private volatile boolean wakeRequested;
    private boolean closed;
    private @Nullable Throwable fault;

    DrivenEventLoop(IoHandlerFactory handlers) {
        this(handlers, new IoHandler[1]);
    }

    /** The superclass keeps its handler private, so it is noted as it is {@code made}. */
    private DrivenEventLoop(IoHandlerFactory handlers, IoHandler[] made) {
        super(
                null,
                neverStarted -> {},
                loop -> made[0] = handlers.newHandler(loop),
                new ArrayDeque<>(),
                new ArrayDeque<>(),
                RejectedExecutionHandlers.reject());
        handler = made[0];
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
        if (maxWaitNanos > 0 && fault == null) {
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
            try {
                task.run();
            } catch (RuntimeException | Error e) {
                fail(e);
            }
        }
    }

    /** Keeps the first fault of this process's own. Netty would log what a handler throws, and go on. */
    void fail(Throwable ownFault) {
        fault = fault == null ? ownFault : fault;
    }

    /** Throws that fault, once. */
    void throwFault() {
        Throwable thrown = fault;
        if (thrown != null) {
            fault = null;
            if (thrown instanceof Error error) {
                throw error;
            }
            throw thrown instanceof RuntimeException unchecked ? unchecked : new ChannelException(thrown);
        }
    }

    /** Runs a task after a delay, and not within a future that would hide what it throws. */
    @SuppressWarnings("FutureReturnValueIgnored")
    void runLater(long delayNanos, Runnable task) {
        schedule(() -> execute(task), delayNanos, TimeUnit.NANOSECONDS);
    }

    /** Ends the current wait, or else the next one. */
    synchronized void wakeUp() {
        wakeRequested = true;
        // Once closed, the handler's descriptor may already belong to something else.
        if (!closed) {
            handler.wakeup();
        }
    }

    /** Closes every channel and frees the selector. */
    synchronized void destroy() {
        if (!closed) {
            closed = true;
            takeOver();
            try {
                handler.prepareToDestroy();
                run(0);
                cancelScheduledTasks();
            } finally {
                handler.destroy();
            }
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
