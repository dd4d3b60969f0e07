package io.github.horovod4j.internal.memory;

/** A {@code boolean[]} seen as bytes of 0 and 1. It is the one primitive array that no NIO buffer wraps. */
final class BooleanMemory extends Memory {
    private final boolean[] array;
    private final int offset;

    BooleanMemory(boolean[] array, int offset, int length) {
        super(Carrier.BYTE, length);
        this.array = array;
        this.offset = offset;
    }

    @Override
    public boolean isReadOnly() {
        return false;
    }

    @Override
    public Memory slice(long index, long count) {
        return new BooleanMemory(array, offset + (int) index, (int) count);
    }

    @Override
    public long bits(long index) {
        return array[offset + (int) index] ? 1 : 0;
    }

    @Override
    public void setBits(long index, long bits) {
        array[offset + (int) index] = bits != 0;
    }

    @Override
    public void read(long index, BufferMemory target, int targetIndex, int count) {
        for (int i = 0; i < count; i++) {
            target.setBits((long) targetIndex + i, bits(index + i));
        }
    }

    @Override
    public void write(long index, BufferMemory source, int sourceIndex, int count) {
        for (int i = 0; i < count; i++) {
            setBits(index + i, source.bits((long) sourceIndex + i));
        }
    }
}
