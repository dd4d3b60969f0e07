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

    static final List<Class<?>> CONTRACTS = List.of(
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

    /** What only looks like a case is an error, since it would silently never run. */
    private static Stream<Method> casesOf(Class<?> contract) {
        List<Method> cases = Stream.of(contract.getDeclaredMethods())
                .filter(method -> !method.isSynthetic())
                .filter(method ->
                        takesOnlyTheJob(method) || (method.getReturnType() == void.class && !isPrivate(method)))
                .toList();
        assertThat(cases)
                .as("the cases of %s", contract.getSimpleName())
                .isNotEmpty()
                .allMatch(
                        method -> takesOnlyTheJob(method) && !isPrivate(method), "not private, and takes only the job");
        return cases.stream();
    }

    private static boolean takesOnlyTheJob(Method method) {
        return List.of(method.getParameterTypes()).equals(List.of(Horovod.class));
    }

    private static boolean isPrivate(Method method) {
        return Modifier.isPrivate(method.getModifiers());
    }

    public static void runAll(Horovod hvd) {
        List<Method> cases = CONTRACTS.stream()
                .flatMap(ContractSuite::casesOf)
                .sorted(Comparator.comparing(Method::toString))
                .toList();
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
