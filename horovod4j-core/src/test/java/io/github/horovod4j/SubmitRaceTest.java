package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.Warnings;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Many real threads make calls while the job ends beneath them. */
class SubmitRaceTest {
    private static final int RANKS = 2;
    private static final int SUBMITTERS = 4;
    private static final int ROUNDS = 20;
    private static final int MAX_CALLS_EACH = 300;
    private static final long OVERWRITTEN = -1;

    private enum Ending {
        CLOSE,
        ABORT
    }

    private record Call(Handle<Tensor> handle, long given, long[] values, CompletableFuture<Tensor> future) {}

    /** Takes the flight recorder's report of each failure. */
    @AutoClose
    private final Warnings warnings = new Warnings();

    @ParameterizedTest
    @EnumSource
    void everyHandleEndsOnceAndLetsGoOfItsTensor(Ending ending) {
        for (int round = 0; round < ROUNDS; round++) {
            CountDownLatch underWay = new CountDownLatch(1 + 13 * round);
            Fabric.IN_PROCESS.run(RANKS, hvd -> {
                List<List<Runnable>> laterChecks = Fabric.onThreads(SUBMITTERS + 1, thread -> {
                    if (thread < SUBMITTERS) {
                        return submitUntilRefused(hvd, thread, underWay).stream()
                                .map(SubmitRaceTest::checkEnd)
                                .toList();
                    }
                    underWay.await();
                    end(hvd, ending);
                    return List.of();
                });
                hvd.close();
                laterChecks.forEach(checks -> checks.forEach(Runnable::run));
            });
        }
    }

    private static void end(Horovod hvd, Ending ending) {
        if (hvd.rank() == 0 && ending == Ending.CLOSE) {
            hvd.close();
        } else if (hvd.rank() == 0) {
            hvd.abort(new IllegalStateException("enough"));
        }
    }

    private static List<Call> submitUntilRefused(Horovod hvd, int thread, CountDownLatch underWay) {
        List<Call> calls = new ArrayList<>();
        try {
            while (calls.size() < MAX_CALLS_EACH) {
                long[] values = {calls.size()};
                Handle<Tensor> handle =
                        hvd.allreduceAsync(thread + "/" + calls.size(), Tensor.wrap(values), ReduceOp.SUM);
                calls.add(new Call(handle, calls.size(), values, handle.toCompletableFuture()));
                underWay.countDown();
                // Waiting now and then makes this thread run the engine, and lets some calls succeed.
                if (calls.size() % (3 + thread) == 0) {
                    handle.await();
                }
            }
        } catch (JobFailedException | IllegalStateException ended) {
            assertThat(ended).hasMessageContaining("rank 0");
        }
        return calls;
    }

    /** Checks how a call ends, and returns a check that nothing has changed since. */
    private static Runnable checkEnd(Call call) {
        String outcome = outcomeOf(call.handle);
        if (outcome.isEmpty()) {
            assertThat(call.values).containsExactly(RANKS * call.given);
        }
        call.values[0] = OVERWRITTEN;
        return () -> {
            assertThat(outcomeOf(call.handle)).isEqualTo(outcome);
            assertThat(call.future
                            .handle((result, failure) -> failure == null ? "" : failure.getMessage())
                            .join())
                    .isEqualTo(outcome);
            assertThat(call.values).containsExactly(OVERWRITTEN);
        };
    }

    /** Returns the message of the call's failure, or nothing for a success. */
    private static String outcomeOf(Handle<Tensor> handle) {
        try {
            handle.await();
            return "";
        } catch (JobFailedException failure) {
            assertThat(failure.rank()).as(failure.getMessage()).isZero();
            return failure.getMessage();
        }
    }
}
