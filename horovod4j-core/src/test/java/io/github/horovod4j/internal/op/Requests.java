package io.github.horovod4j.internal.op;

/** Requests for the test of a single stage. */
public final class Requests {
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
        public void submit(Request request, long nowNanos) {
            throw new AssertionError("There is no pipeline.");
        }
    };

    private Requests() {}

    /** Returns one with no tensor. */
    public static Request of(String name, Signature signature) {
        return new Request(NOWHERE, new Operation(name, signature, Operation.UNCACHED), null);
    }
}
