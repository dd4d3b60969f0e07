package io.github.horovod4j.internal.controller;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.kernel.Formula;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.op.Collective;
import io.github.horovod4j.internal.op.Operation;
import io.github.horovod4j.internal.op.Ranks;
import io.github.horovod4j.internal.op.Request;
import io.github.horovod4j.internal.op.Signature;
import io.github.horovod4j.tensor.DataType;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ResponseCacheTest {
    private static final Signature BARRIER = labelled("");

    private static final Request.Target NOWHERE = new Request.Target() {
        @Override
        public Ranks ranks() {
            return Ranks.all(1);
        }

        @Override
        public int processSetId() {
            return 0;
        }

        @Override
        public void submit(Request request, long nowNanos) {}
    };

    private static Signature labelled(String label) {
        return Signature.bare(Collective.BARRIER, label);
    }

    /** Goes through the names as calls do, and returns how many were not known. */
    private static long cycle(ResponseCache cache, int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> "gradient " + i)
                .filter(name -> cache.operationsOf(name).length == 0)
                .map(name -> cache.intern(name, BARRIER))
                .toList()
                .size();
    }

    @Test
    void aLongCycleIsKnownByHeartAfterThreeRounds() {
        ResponseCache cache = new ResponseCache(1 << 18);

        cycle(cache, 100_000);
        cycle(cache, 100_000);
        cycle(cache, 100_000);

        assertThat(cycle(cache, 100_000)).isZero();
    }

    @Test
    void aNameIsFoundWhateverCameBeforeItAndNoTwoShareAnId() {
        ResponseCache cache = new ResponseCache(64);
        Random random = new Random(1);
        for (int i = 0; i < 20_000; i++) {
            String name = "name " + (random.nextInt(4) == 0 ? random.nextInt(100) : i % 40);
            Operation[] known = cache.operationsOf(name);
            Operation operation = cache.intern(name, BARRIER);

            assertThat(operation.name()).isEqualTo(name);
            assertThat((known.length == 0 ? cache.operationsOf(name) : known)[0])
                    .isSameAs(operation);
        }

        assertThat(IntStream.range(0, 100)
                        .mapToObj(i -> cache.operationsOf("name " + i))
                        .flatMap(Stream::of)
                        .map(Operation::cacheId))
                .containsExactlyInAnyOrderElementsOf(
                        IntStream.range(0, 64).boxed().toList());
    }

    @Test
    void namesThatAreUsedOnceAmongOthersThatComeBackDoNotMakeItGrow() {
        ResponseCache cache = new ResponseCache(1 << 18);
        int highestId = 0;
        for (int step = 0; step < 10_000; step++) {
            cycle(cache, 50);
            for (int call = 0; call < 50; call++) {
                highestId = Math.max(
                        highestId, cache.intern(step + "/" + call, BARRIER).cacheId());
            }
        }
        assertThat(highestId).isLessThan(2 * CacheAdmission.FOR_NEW_NAMES);
    }

    @Test
    void aNameThatChangesItsCallAtEveryStepTakesLittleRoom() {
        ResponseCache cache = new ResponseCache(1 << 18);

        assertThat(IntStream.range(0, 1000)
                        .map(step -> cache.intern("scaled", labelled("" + step)).cacheId())
                        .max())
                .hasValue(7);
        assertThat(cache.operationsOf("scaled")).hasSize(8);
    }

    @Test
    void largeGroupsUnderNewNamesTakeNoMoreRoomThanTheCapacityInSingleTensors() {
        ResponseCache cache = new ResponseCache(1 << 18);
        List<Signature.Part> parts = Collections.nCopies(1 << 12, new Signature.Part(DataType.INT32, Shape.of(1)));
        Signature group = new Signature(Collective.ALLREDUCE, parts, Formula.NONE, 0, List.of(), "");
        cycle(cache, 1000);
        IntStream.range(0, 5000).forEach(step -> cache.intern("step " + step, group));
        assertThat(IntStream.range(0, 5000)
                        .mapToObj(step -> cache.operationsOf("step " + step))
                        .flatMap(Stream::of))
                .hasSize(64);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 2})
    void aNameStaysLockedWhenItsOperationIsEvicted(int capacity) {
        ResponseCache cache = new ResponseCache(capacity);
        Supplier<Request> newRequest = () -> new Request(NOWHERE, cache.intern("pending", BARRIER), List.of());
        Request first = newRequest.get();
        assertThat(cache.lockName(first, false)).isTrue();

        cycle(cache, 100);

        assertThat(cache.operationsOf("pending")).isEmpty();
        assertThat(cache.lockName(newRequest.get(), false)).isFalse();
        assertThat(cache.anyLockedName()).hasValue("pending");
        first.end(null);
        assertThat(cache.anyLockedName()).isEmpty();
        assertThat(cache.lockName(newRequest.get(), false)).isTrue();
    }
}
