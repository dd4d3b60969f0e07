package io.github.horovod4j.soak;

import io.github.horovod4j.testing.Fabric;
import java.util.List;
import java.util.Locale;

/** The proofs that are timed or long, and so are no tests. {@code scripts/soak} runs them, and tells how. */
public final class Soak {
    private Soak() {}

    public static void main(String[] arguments) throws Exception {
        int rounds = Integer.parseInt(arguments[0]);
        int minutes = Integer.parseInt(arguments[1]);
        boolean met = true;
        for (String proof : List.of(arguments).subList(2, arguments.length)) {
            met &= switch (proof) {
                case "kill-shm" -> Timings.kills(Fabric.SHARED_MEMORY, rounds == 0 ? 100 : rounds);
                case "kill-tcp" -> Timings.kills(Fabric.TCP, rounds == 0 ? 100 : rounds);
                case "freeze" -> Timings.freezes(rounds == 0 ? 6 : rounds);
                case "cut" -> Timings.cuts(rounds == 0 ? 6 : rounds);
                case "deadlock" -> Timings.deadlocks(rounds == 0 ? 6 : rounds);
                case "level" -> Level.holdsFor(minutes);
                default -> throw new IllegalArgumentException("No proof is called " + proof + ".");
            };
        }
        System.exit(met ? 0 : 1);
    }

    static void print(String format, Object... values) {
        System.out.println(String.format(Locale.ROOT, format, values));
    }
}
