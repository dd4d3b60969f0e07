package io.github.horovod4j.examples.data;

import io.github.horovod4j.examples.data.IdxFile.Kind;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Finds the four files of MNIST or Fashion-MNIST in a folder, and checks that they belong together. */
public final class IdxFolder {
    private static final int FULL_INK = 255;
    private static final String POINT_AT_DATA =
            "Give --data the folder with the four IDX files of MNIST or Fashion-MNIST, on every host";
    private static final String USE_ONE_DATA_SET = "Take all four files from one data set, under their own names";

    private IdxFolder() {}

    /** Reads the {@code train} files as the training set, and the {@code t10k} files as the test set. */
    public static Dataset read(Path folder) throws DataException {
        if (!Files.isDirectory(folder)) {
            throw new DataException(folder, Files.exists(folder) ? "is not a folder" : "does not exist", POINT_AT_DATA);
        }
        IdxFile training = readFile(folder, "train", Kind.IMAGES);
        IdxFile test = readFile(folder, "t10k", Kind.IMAGES);
        if (!test.imageSize().equals(training.imageSize())) {
            throw new DataException(
                    test.path(),
                    "has images of " + test.imageSize() + " pixels, but "
                            + training.path().getFileName() + " of " + training.imageSize(),
                    USE_ONE_DATA_SET);
        }
        return new Dataset(
                labelled(training, readFile(folder, "train", Kind.LABELS)),
                labelled(test, readFile(folder, "t10k", Kind.LABELS)));
    }

    private static IdxFile readFile(Path folder, String part, Kind kind) throws DataException {
        String stem = part + "-" + kind.noun();
        String format = "idx" + kind.dimensions() + "-ubyte";
        String usualName = stem + "-" + format;
        String dottedName = stem + "." + format;
        for (String name : List.of(usualName, usualName + ".gz", dottedName, dottedName + ".gz")) {
            if (Files.isRegularFile(folder.resolve(name))) {
                return IdxFile.read(folder.resolve(name), kind);
            }
        }
        throw new DataException(folder.resolve(usualName), "is missing, with or without .gz", POINT_AT_DATA);
    }

    private static Images labelled(IdxFile images, IdxFile labels) throws DataException {
        if (labels.count() != images.count()) {
            throw new DataException(
                    labels.path(),
                    "has " + labels.count() + " labels, but " + images.path().getFileName() + " has " + images.count()
                            + " images",
                    USE_ONE_DATA_SET);
        }
        for (byte label : labels.values()) {
            if (Byte.toUnsignedInt(label) >= Images.CLASS_COUNT) {
                throw new DataException(
                        labels.path(),
                        "has the label " + Byte.toUnsignedInt(label),
                        "Use a data set with labels from 0 to " + (Images.CLASS_COUNT - 1));
            }
        }
        return new Images(images.values(), labels.values(), images.values().length / images.count(), FULL_INK);
    }
}
