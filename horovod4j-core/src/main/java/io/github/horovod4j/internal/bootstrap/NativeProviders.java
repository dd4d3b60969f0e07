package io.github.horovod4j.internal.bootstrap;

import java.util.Optional;
import java.util.ServiceLoader;

/** Finds what horovod4j-native provides. */
final class NativeProviders {
    /** Why nothing was found. */
    static final String ABSENT = "horovod4j-native is not on the class path";

    private NativeProviders() {}

    /** Asks the library's own class loader, since the calling thread's may be a framework's that cannot see it. */
    static <T> Optional<T> find(Class<T> service) {
        return ServiceLoader.load(service, service.getClassLoader()).findFirst();
    }
}
