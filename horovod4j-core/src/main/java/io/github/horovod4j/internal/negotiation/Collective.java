package io.github.horovod4j.internal.negotiation;

/** What a call asks for. */
public enum Collective {
    ALLREDUCE("allreduce"),
    BROADCAST("broadcast"),
    BARRIER("barrier"),
    /** Nothing: the call was refused, and takes its turn only so that the other ranks' matching calls fail. */
    REFUSED("refusal");

    private final String label;

    Collective(String label) {
        this.label = label;
    }

    @Override
    public String toString() {
        return label;
    }
}
