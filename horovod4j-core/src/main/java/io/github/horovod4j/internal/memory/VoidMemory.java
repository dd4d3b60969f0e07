package io.github.horovod4j.internal.memory;

/** Elements that are not there: what a joined rank gives, and where a result goes that this rank does not keep. */
final class VoidMemory extends Memory {
    VoidMemory(Carrier carrier, long length) {
        super(carrier, length);
    }

    @Override
    public boolean isReadOnly() {
        return false;
    }

    @Override
    public Memory slice(long index, long count) {
        return new VoidMemory(carrier(), count);
    }

    @Override
    public long bits(long index) {
        throw nothingToRead();
    }

    @Override
    public void setBits(long index, long bits) {}

    @Override
    public void read(long index, BufferMemory target, int targetIndex, int count) {
        throw nothingToRead();
    }

    @Override
    public void write(long index, BufferMemory source, int sourceIndex, int count) {}

    private static IllegalStateException nothingToRead() {
        return new IllegalStateException("Void memory cannot be read.");
    }
}
