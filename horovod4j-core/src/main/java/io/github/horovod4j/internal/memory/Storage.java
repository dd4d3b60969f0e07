package io.github.horovod4j.internal.memory;

/**
 * The part of a tensor that the library sees and its users do not.
 *
 * @param memory the elements, in row-major order
 * @param shape how they are arranged
 */
public record Storage(Memory memory, Shape shape) {
    public Storage {
        if (shape.elementCount() != memory.length()) {
            throw new IllegalArgumentException("The shape " + shape + " holds " + shape.elementCount()
                    + " elements, but the data has " + memory.length() + ".");
        }
    }

    /** The superclass of the public tensor, which so needs no public accessor for its storage. */
    public abstract static class Holder {
        private final Storage storage;

        protected Holder(Storage storage) {
            this.storage = storage;
        }
    }

    public static Storage of(Holder tensor) {
        return tensor.storage;
    }
}
