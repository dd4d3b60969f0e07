package io.github.horovod4j.examples;

import static java.util.Locale.ROOT;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.examples.data.Corpus;
import io.github.horovod4j.examples.data.DataException;
import io.github.horovod4j.examples.topics.GibbsSampler;
import io.github.horovod4j.kvstore.KvStore;
import io.github.horovod4j.kvstore.Mode;
import io.github.horovod4j.kvstore.StoreOptions;
import io.github.horovod4j.tensor.ReduceOp;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Finds what a folder of text is about, with counts on the parameter store. {@link GibbsSampler} shows how. */
@Command(name = "topics", description = "Finds the topics of a folder of text files, by LDA.", sortOptions = false)
public final class Topics extends Example {
    private static final int MAX_TOPICS = 1000;
    private static final int MAX_SWEEPS = 1_000_000;
    private static final int SWEEPS_PER_REPORT = 10;
    private static final int TOP_WORDS = 10;

    @Option(
            names = "--data",
            paramLabel = "DIR",
            required = true,
            description = "A folder. Every regular file in or below it is read as text.")
    private Path folder = Path.of("");

    @Option(
            names = "--topics",
            paramLabel = "N",
            defaultValue = "10",
            description = "The number of topics. Default: ${DEFAULT-VALUE}.")
    private int topicCount;

    @Option(
            names = "--sweeps",
            paramLabel = "N",
            defaultValue = "100",
            description = "Passes over the text. Default: ${DEFAULT-VALUE}.")
    private int sweeps;

    public static void main(String[] args) {
        System.exit(new Topics().commandLine(Horovod::init).execute(args));
    }

    @Override
    void checkOptions(CommandLine command) {
        requireFromOneTo(MAX_TOPICS, command, "--topics", topicCount);
        requireFromOneTo(MAX_SWEEPS, command, "--sweeps", sweeps);
    }

    @Override
    void run(Horovod hvd, PrintWriter out) throws DataException, TrainingException {
        Corpus corpus = Corpus.read(folder, hvd.rank(), hvd.size());
        long vocabulary = corpus.words().hashCode();
        if (hvd.allreduce(vocabulary, ReduceOp.MIN) != hvd.allreduce(vocabulary, ReduceOp.MAX)) {
            throw new TrainingException("The ranks read different text. Put the same files in --data on every host.");
        }
        long tokenCount = hvd.allreduce(
                corpus.passages().stream().mapToLong(words -> words.length).sum(), ReduceOp.SUM);
        out.printf(
                ROOT,
                "files: %,d; words: %,d, of which %,d differ%n",
                corpus.fileCount(),
                tokenCount,
                corpus.words().size());

        try (KvStore store = KvStore.open(hvd, StoreOptions.of(Mode.ASYNCHRONOUS))) {
            GibbsSampler sampler = new GibbsSampler(store, corpus, topicCount, hvd.rank());
            double perplexity = Double.NaN;
            for (int sweep = 1; sweep <= sweeps; sweep++) {
                sampler.sweep();
                if (sweep % SWEEPS_PER_REPORT == 0 || sweep == sweeps) {
                    store.barrier();
                    perplexity = Math.exp(-hvd.allreduce(sampler.logLikelihood(), ReduceOp.SUM) / tokenCount);
                    out.printf(ROOT, "sweep %3d/%d  perplexity %.1f%n", sweep, sweeps, perplexity);
                }
            }
            List<List<String>> topics = hvd.rank() == 0 ? sampler.topWords(TOP_WORDS) : List.of();
            for (int topic = 0; topic < topics.size(); topic++) {
                out.printf(ROOT, "topic %d: %s%n", topic, String.join(" ", topics.get(topic)));
            }
            out.printf(ROOT, "perplexity: %.1f%n", perplexity);
        }
    }
}
