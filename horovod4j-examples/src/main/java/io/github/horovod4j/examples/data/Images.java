package io.github.horovod4j.examples.data;

import java.util.zip.Checksum;

/** Labelled grey images of one size, kept at a byte a pixel. Immutable. */
public final class Images {
    /** Labels run from 0 to one less than this. */
    public static final int CLASS_COUNT = 10;

    private final byte[] pixels;
    private final byte[] labels;
    private final int pixelsPerImage;
    private final int fullInk;

    /** Takes over the arrays. Pixels are unsigned, and run from 0 to {@code fullInk}. */
    Images(byte[] pixels, byte[] labels, int pixelsPerImage, int fullInk) {
        this.pixels = pixels;
        this.labels = labels;
        this.pixelsPerImage = pixelsPerImage;
        this.fullInk = fullInk;
    }

    public int count() {
        return labels.length;
    }

    public int pixelsPerImage() {
        return pixelsPerImage;
    }

    public int label(int image) {
        return labels[image];
    }

    /** Writes an image's pixels to the start of {@code target}, scaled to run from 0 to 1. */
    public void copyPixels(int image, float[] target) {
        int start = image * pixelsPerImage;
        float scale = 1f / fullInk;
        for (int i = 0; i < pixelsPerImage; i++) {
            target[i] = Byte.toUnsignedInt(pixels[start + i]) * scale;
        }
    }

    /** Returns a copy of the given images, in the given order. */
    public Images select(int... images) {
        byte[] chosenPixels = new byte[images.length * pixelsPerImage];
        byte[] chosenLabels = new byte[images.length];
        for (int i = 0; i < images.length; i++) {
            System.arraycopy(pixels, images[i] * pixelsPerImage, chosenPixels, i * pixelsPerImage, pixelsPerImage);
            chosenLabels[i] = labels[images[i]];
        }
        return new Images(chosenPixels, chosenLabels, pixelsPerImage, fullInk);
    }

    void addTo(Checksum checksum) {
        checksum.update(pixels);
        checksum.update(labels);
    }
}
