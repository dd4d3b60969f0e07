package io.github.horovod4j.integrations;

import io.github.horovod4j.examples.data.Dataset;
import io.github.horovod4j.examples.data.IdxFolder;
import io.github.horovod4j.examples.data.Images;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.ProcessJob;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** What a framework's two examples make of Fashion-MNIST: {@code Single} in one process, {@code Distributed} in two. */
public record Comparison(Trained single, Trained rank0, Trained rank1) {
    public static final Path DATA = Path.of("/usr/share/datasets/fashion-mnist");

    /** Few enough images that training has not yet magnified the rounding: twenty batches, and a short one. */
    public static final int FEW_IMAGES = 20 * 128 + 40;

    /** How far, relative to their length, weights may then be apart. */
    public static final double ROUNDING = 1e-4;

    private static final String WEIGHTS = "weights: ";

    /** One process's result. */
    public record Trained(double accuracy, float[] weights) {
        static Trained by(Child process) {
            ByteBuffer bytes = ByteBuffer.wrap(Base64.getDecoder().decode(printed(process, WEIGHTS)));
            float[] weights = new float[bytes.remaining() / Float.BYTES];
            bytes.asFloatBuffer().get(weights);
            return new Trained(Double.parseDouble(printed(process, "test accuracy: ")), weights);
        }

        private static String printed(Child process, String label) {
            return process.out()
                    .lines()
                    .filter(line -> line.startsWith(label))
                    .findFirst()
                    .orElseThrow()
                    .substring(label.length());
        }
    }

    public static boolean hasData() {
        return Files.isDirectory(DATA);
    }

    /** Runs the three processes, on the first {@code imageCount} images of the training set and of the test set. */
    public static Comparison run(String framework, int imageCount, int epochs, List<String> jvmOptions)
            throws Exception {
        try (ProcessJob one = start(1, framework + ".example.Single", imageCount, epochs, jvmOptions);
                ProcessJob two = start(2, framework + ".example.Distributed", imageCount, epochs, jvmOptions)) {
            one.awaitSuccess();
            two.awaitSuccess();
            return new Comparison(Trained.by(one.rank(0)), Trained.by(two.rank(0)), Trained.by(two.rank(1)));
        }
    }

    private static ProcessJob start(int size, String example, int imageCount, int epochs, List<String> jvmOptions) {
        List<String> command = Child.java(
                jvmOptions,
                System.getProperty("java.class.path"),
                Comparison.class,
                "io.github.horovod4j." + example,
                Integer.toString(imageCount),
                Integer.toString(epochs));
        return new ProcessJob(size, Map.of("OMP_NUM_THREADS", "1"), command);
    }

    public boolean ranksHaveTheSameBits() {
        return Arrays.equals(rank0.weights, rank1.weights);
    }

    /** Returns the distance from the ranks' weights to the single process's, over the length of those. */
    public double relativeDistance() {
        double differences = 0;
        double squares = 0;
        for (int i = 0; i < single.weights.length; i++) {
            differences += Math.pow(rank0.weights[i] - single.weights[i], 2);
            squares += Math.pow(single.weights[i], 2);
        }
        return Math.sqrt(differences / squares);
    }

    /** One of the processes. It takes an example's class, a number of images and a number of epochs. */
    public static void main(String[] args) throws Exception {
        Dataset data = IdxFolder.read(DATA);
        int count = Integer.parseInt(args[1]);
        float[] weights = (float[]) Class.forName(args[0])
                .getMethod("train", Images.class, Images.class, int.class)
                .invoke(null, first(count, data.training()), first(count, data.test()), Integer.parseInt(args[2]));
        ByteBuffer bytes = ByteBuffer.allocate(weights.length * Float.BYTES);
        bytes.asFloatBuffer().put(weights);
        System.out.println(WEIGHTS + Base64.getEncoder().encodeToString(bytes.array()));
    }

    private static Images first(int count, Images images) {
        return images.select(IntStream.range(0, Math.min(count, images.count())).toArray());
    }
}
