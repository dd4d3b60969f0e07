package io.github.horovod4j;

import io.github.horovod4j.internal.negotiation.Collective;
import io.github.horovod4j.internal.runtime.Group;
import io.github.horovod4j.internal.runtime.Job;
import io.github.horovod4j.internal.runtime.Request;
import io.github.horovod4j.internal.runtime.Scope;
import io.github.horovod4j.internal.text.Words;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Checks one communicator's calls and hands them to the runtime. A call that is refused still takes its turn. */
final class Calls {
    private volatile Job job;
    private volatile Scope scope;

    Calls(Job job, Scope scope) {
        this.job = job;
        this.scope = scope;
    }

    /** Goes on with all ranks of an elastic job's next generation. */
    void moveTo(Job next) {
        job = next;
        scope = next.scopes().world();
    }

    Job job() {
        return job;
    }

    Scope scope() {
        return scope;
    }

    /** Runs a named call to its end. */
    <T> T run(String name, Ask ask, BiFunction<Draft, Request, T> result) {
        return run(scope.group(checked(name)), name, () -> ask, result);
    }

    <T> Handle<T> start(String name, Ask ask, BiFunction<Draft, Request, T> result) {
        return submit(scope.group(checked(name)), name, () -> ask, false, result);
    }

    /** Runs a call on an array, which pairs up with other ranks' by order. */
    <A> A runUnnamed(A array, Function<A, Ask> ask) {
        run(scope.group(Job.UNNAMED), Job.UNNAMED, () -> ask.apply(Refusal.present(array, "array")), Draft::tensor);
        return array;
    }

    void barrier(CallOption[] options) {
        run(
                scope.group(Job.UNNAMED),
                Job.UNNAMED,
                () -> new Ask(Collective.BARRIER, List.of(), options),
                Draft::tensors);
    }

    private <T> T run(Group group, String name, Supplier<Ask> ask, BiFunction<Draft, Request, T> result) {
        Draft draft = draft(group, name, ask);
        Request request = job.submit(group, draft.topic(), draft, true);
        job.waiter().await(request);
        return result.apply(draft, request);
    }

    /** Submits a call. {@code ask} may throw a {@link Refusal} of its own. */
    <T> Handle<T> submit(
            Group group, String name, Supplier<Ask> ask, boolean blocking, BiFunction<Draft, Request, T> result) {
        Draft draft = draft(group, name, ask);
        return new Handle<>(job, job.submit(group, draft.topic(), draft, blocking), draft, result);
    }

    private Draft draft(Group group, String name, Supplier<Ask> ask) {
        try {
            return new Draft(name, ask.get(), group);
        } catch (Refusal refusal) {
            throw job.refuse(group, name, Words.reason(refusal), refusal.getCause());
        } catch (RuntimeException unforeseen) {
            throw job.refuse(group, name, "its arguments threw " + unforeseen, unforeseen);
        }
    }

    /** Returns a name that may be used. No rank can be waiting under a bad one, so that call takes no turn. */
    String checked(String name) {
        Optional<String> fault = faultOf(name);
        if (fault.isPresent()) {
            throw job.refuseAlone(Words.ownName("a call"), fault.get(), null);
        }
        return name;
    }

    private static Optional<String> faultOf(@Nullable String name) {
        if (name == null || name.isEmpty()) {
            return Optional.of("its name is " + (name == null ? "null" : "empty"));
        }
        if (name.length() > Job.MAX_NAME_CHARS) {
            return Optional.of("its name is longer than " + Job.MAX_NAME_CHARS + " characters");
        }
        return Words.isOwnName(name) ? Optional.of("its name starts with a NUL character") : Optional.empty();
    }
}
