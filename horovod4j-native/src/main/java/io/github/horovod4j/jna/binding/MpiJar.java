package io.github.horovod4j.jna.binding;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.text.Words;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.Buffer;
import org.jspecify.annotations.Nullable;

/** The members of package {@code mpi}, found by reflection because no repository has a jar to compile against. */
final class MpiJar {
    /** A method of the bindings. Its receiver is null if it is static. */
    record Function(Method method) {
        @Nullable
        Object call(@Nullable Object receiver, Object... arguments) {
            try {
                return method.invoke(receiver, arguments);
            } catch (InvocationTargetException | IllegalAccessException e) {
                Throwable cause = e.getCause() == null ? e : e.getCause();
                throw new MpiException(
                        method.getDeclaringClass().getName() + "." + method.getName(), Words.reason(cause), cause);
            }
        }

        Object get(@Nullable Object receiver, Object... arguments) {
            return requireNonNull(call(receiver, arguments));
        }
    }

    private final Class<?> mpi = Class.forName("mpi.MPI");
    private final Class<?> comm = Class.forName("mpi.Comm");
    private final Class<?> request = Class.forName("mpi.Request");
    private final Class<?> status = Class.forName("mpi.Status");
    private final Class<?> datatype = Class.forName("mpi.Datatype");

    final Function getLibVersion = find(mpi, "getLibVersion");
    final Function isInitialized = find(mpi, "isInitialized");
    final Function isFinalized = find(mpi, "isFinalized");
    final Function initThread = find(mpi, "InitThread", String[].class, int.class);
    final Function queryThread = find(mpi, "queryThread");
    final Function finalizeMpi = find(mpi, "Finalize");

    final Function getSize = find(comm, "getSize");
    final Function getAttr = find(comm, "getAttr", int.class);
    final Function dup = find(comm, "dup");
    final Function setErrhandler = find(comm, "setErrhandler", Class.forName("mpi.Errhandler"));
    final Function free = find(comm, "free");
    final Function iSend = find(comm, "iSend", Buffer.class, int.class, datatype, int.class, int.class);
    final Function iRecv = find(comm, "iRecv", Buffer.class, int.class, datatype, int.class, int.class);
    final Function iProbe = find(comm, "iProbe", int.class, int.class);
    final Function iAllReduce = find(comm, "iAllReduce", Buffer.class, int.class, datatype, Class.forName("mpi.Op"));

    final Function testStatus = find(request, "testStatus");
    final Function cancel = find(request, "cancel");

    final Function getSource = find(status, "getSource");
    final Function getTag = find(status, "getTag");
    final Function getCount = find(status, "getCount", datatype);
    final Function isCancelled = find(status, "isCancelled");

    final Object commWorld = constant("COMM_WORLD");
    final Object byteType = constant("BYTE");
    final Object longType = constant("LONG");
    final Object sumOp = constant("SUM");
    final Object errorsReturn = constant("ERRORS_RETURN");
    final Object anySource = constant("ANY_SOURCE");
    final Object anyTag = constant("ANY_TAG");
    final Object tagBoundKey = constant("TAG_UB");

    MpiJar() throws ReflectiveOperationException {}

    private static Function find(Class<?> owner, String name, Class<?>... parameters) throws NoSuchMethodException {
        return new Function(owner.getMethod(name, parameters));
    }

    private Object constant(String name) throws ReflectiveOperationException {
        return requireNonNull(mpi.getField(name).get(null));
    }
}
