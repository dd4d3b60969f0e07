package io.github.horovod4j.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.Horovod;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * The promises that hold on every transport at every size. A case is a method that all ranks run on a shared job. As a
 * program, this runs every case as one rank of whatever job started it.
 */
public final class ContractSuite {
    public static final String PASSED = "contract suite passed";

    private static final List<Class<?>> CONTRACTS = List.of(
            AllreduceContract.class,
            BroadcastContract.class,
            BadInputContract.class,
            RowsContract.class,
            ReductionContract.class,
            CustomContract.class,
            JoinContract.class,
            ProcessSetContract.class,
            MessageContract.class,
            ObjectContract.class);

    private ContractSuite() {}

    public static void main(String[] arguments) {
        try (Horovod hvd = Horovod.init()) {
            runAll(hvd);
            System.out.println(PASSED + " on rank " + hvd.rank() + " of " + hvd.size());
        }
    }

    public static void runAll(Horovod hvd) {
        List<Method> cases = CONTRACTS.stream()
                .flatMap(contract -> Stream.of(contract.getDeclaredMethods()))
                .filter(method -> !Modifier.isPrivate(method.getModifiers()) && !method.isSynthetic())
                .filter(method -> List.of(method.getParameterTypes()).equals(List.of(Horovod.class)))
                .sorted(Comparator.comparing(Method::toString))
                .toList();
        assertThat(cases).hasSizeGreaterThan(CONTRACTS.size());
        for (Method method : cases) {
            try {
                method.invoke(null, hvd);
            } catch (InvocationTargetException | IllegalAccessException e) {
                AssertionError failure = new AssertionError(
                        method.getName() + " failed on rank " + hvd.rank() + ": " + e.getCause(), e.getCause());
                hvd.abort(failure);
                throw failure;
            }
        }
    }
}
