package io.github.horovod4j.examples.data;

import java.util.zip.CRC32C;

/** Images to learn from, and others that are held out to judge the result. */
public record Dataset(Images training, Images test) {
    /** Returns a checksum of every pixel and label, by which ranks can tell that they read the same data. */
    public long checksum() {
        CRC32C checksum = new CRC32C();
        training.addTo(checksum);
        test.addTo(checksum);
        return checksum.getValue();
    }
}
