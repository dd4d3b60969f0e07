package io.github.horovod4j.examples.topics;

import io.github.horovod4j.examples.data.Corpus;
import io.github.horovod4j.kvstore.Aggregator;
import io.github.horovod4j.kvstore.BufferedPusher;
import io.github.horovod4j.kvstore.Cells;
import io.github.horovod4j.kvstore.KvStore;
import io.github.horovod4j.kvstore.Partitioning;
import io.github.horovod4j.kvstore.Table;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/**
 * One rank's part in latent Dirichlet allocation by collapsed Gibbs sampling. Each occurrence of a word is assigned a
 * topic. A rank keeps the counts of its own passages, and the store those that all ranks share: how often each word has
 * each topic. A sweep streams that matrix past the rank, which so never holds more than a few of its rows.
 */
public final class GibbsSampler {
    // The priors: small values favour passages of few topics, and topics of few words.
    private static final double ALPHA = 0.1;
    private static final double BETA = 0.01;

    private static final int ROWS_PER_PULL = 256;
    private static final int UPDATES_PER_PUSH = 4096;

    /** One occurrence of a word. */
    private static final class Token {
        final int passage;
        int topic;

        Token(int passage, int topic) {
            this.passage = passage;
            this.topic = topic;
        }
    }

    private final Corpus corpus;
    private final int topicCount;
    private final SplittableRandom random;
    private final Table wordTopics;
    private final Table topicSizes;
    private final List<List<Token>> tokensByWord;
    private final int[][] passageTopics;
    private final double[] cumulative;

    // This rank's view of the topics' sizes, and what it has changed since it last told the store.
    private final long[] sizes;
    private final long[] sizeChanges;

    /** Makes the tables, with all ranks, and gives every word of this rank's passages a random topic. */
    public GibbsSampler(KvStore store, Corpus corpus, int topicCount, long seed) {
        this.corpus = corpus;
        this.topicCount = topicCount;
        random = new SplittableRandom(seed);
        int wordCount = corpus.words().size();
        // The common words come first, so ranges would give the first server most of the work.
        wordTopics = store.create("word topics", DataType.INT32, Partitioning.CYCLIC, wordCount, topicCount);
        topicSizes = store.create("topic sizes", DataType.INT64, Partitioning.RANGE, topicCount);
        tokensByWord =
                Stream.<List<Token>>generate(ArrayList::new).limit(wordCount).toList();
        passageTopics = new int[corpus.passages().size()][topicCount];
        cumulative = new double[topicCount];
        sizes = new long[topicCount];
        sizeChanges = new long[topicCount];

        try (BufferedPusher pusher = wordTopics.pusher(Aggregator.ADD, UPDATES_PER_PUSH)) {
            for (int passage = 0; passage < passageTopics.length; passage++) {
                for (int word : corpus.passages().get(passage)) {
                    Token token = new Token(passage, random.nextInt(topicCount));
                    tokensByWord.get(word).add(token);
                    count(token, 1);
                    pusher.push(word, token.topic, 1);
                }
            }
        }
        exchangeSizes();
        store.barrier();
    }

    /** Draws a new topic for each of this rank's words. It waits for no other rank. */
    public void sweep() {
        Iterator<Tensor> rows = wordTopics.rows(ROWS_PER_PULL);
        try (BufferedPusher pusher = wordTopics.pusher(Aggregator.ADD, UPDATES_PER_PUSH)) {
            for (int word = 0; rows.hasNext(); word++) {
                if (word % ROWS_PER_PULL == 0) {
                    exchangeSizes();
                }
                int[] before = rows.next().toIntArray();
                int[] after = before.clone();
                tokensByWord.get(word).forEach(token -> resample(token, after));
                for (int topic = 0; topic < topicCount; topic++) {
                    if (after[topic] != before[topic]) {
                        pusher.push(word, topic, after[topic] - before[topic]);
                    }
                }
            }
        }
        exchangeSizes();
    }

    private void resample(Token token, int[] wordRow) {
        wordRow[token.topic]--;
        count(token, -1);
        double point = random.nextDouble() * weigh(token, wordRow);
        token.topic = 0;
        while (token.topic < topicCount - 1 && cumulative[token.topic] <= point) {
            token.topic++;
        }
        wordRow[token.topic]++;
        count(token, 1);
    }

    /** Fills {@link #cumulative} with the running sum of each topic's weight for the token, and returns the total. */
    private double weigh(Token token, int[] wordRow) {
        int[] passageRow = passageTopics[token.passage];
        double smoothing = BETA * tokensByWord.size();
        double total = 0;
        for (int topic = 0; topic < topicCount; topic++) {
            total += (passageRow[topic] + ALPHA) * (wordRow[topic] + BETA) / (sizes[topic] + smoothing);
            cumulative[topic] = total;
        }
        return total;
    }

    private void count(Token token, int change) {
        passageTopics[token.passage][token.topic] += change;
        sizes[token.topic] += change;
        sizeChanges[token.topic] += change;
    }

    private void exchangeSizes() {
        topicSizes.pushPull(Cells.all(), Tensor.wrap(sizeChanges), Aggregator.ADD, Tensor.wrap(sizes));
        Arrays.fill(sizeChanges, 0);
    }

    /** Returns the log of the probability that the model gives this rank's passages. */
    public double logLikelihood() {
        exchangeSizes();
        double sum = 0;
        Iterator<Tensor> rows = wordTopics.rows(ROWS_PER_PULL);
        for (List<Token> tokens : tokensByWord) {
            int[] wordRow = rows.next().toIntArray();
            for (Token token : tokens) {
                sum += Math.log(
                        weigh(token, wordRow) / (corpus.passages().get(token.passage).length + ALPHA * topicCount));
            }
        }
        return sum;
    }

    /** Returns up to {@code limit} of each topic's words, the most common first. */
    public List<List<String>> topWords(int limit) {
        record Use(String word, int count) {}
        List<List<Use>> best =
                Stream.<List<Use>>generate(ArrayList::new).limit(topicCount).toList();
        Iterator<Tensor> rows = wordTopics.rows(ROWS_PER_PULL);
        for (String word : corpus.words()) {
            int[] wordRow = rows.next().toIntArray();
            for (int topic = 0; topic < topicCount; topic++) {
                if (wordRow[topic] > 0) {
                    List<Use> uses = best.get(topic);
                    uses.add(new Use(word, wordRow[topic]));
                    uses.sort(Comparator.comparingInt(Use::count).reversed());
                    uses.subList(Math.min(limit, uses.size()), uses.size()).clear();
                }
            }
        }
        return best.stream().map(uses -> uses.stream().map(Use::word).toList()).toList();
    }
}
