package io.github.horovod4j.internal.gradient;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.Handle;
import io.github.horovod4j.ProcessSet;
import io.github.horovod4j.codec.Codec;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.jit.Seam;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Named facts that all ranks must share, such as the shape of each parameter. Their order does not matter.
 *
 * <p>Comparing them moves no data: a digest is the shape of an empty tensor, and ranks check each other's shapes in
 * any call. The facts themselves travel only to explain a difference.
 */
public final class SharedFacts {
    private record Listing(int jobRank, Map<String, String> facts) {}

    private final Communicator communicator;
    private final String name;
    private final String subject;
    private final Map<String, String> facts;
    private final Tensor digest;
    private @Nullable Handle<Tensor> pending;

    /** The subject completes "Ranks have different". */
    public SharedFacts(Communicator communicator, String name, String subject, Map<String, String> facts) {
        this.communicator = communicator;
        this.name = name;
        this.subject = subject;
        this.facts = facts;
        byte[] text = new TreeMap<>(facts).toString().getBytes(UTF_8);
        CRC32 high = new CRC32();
        CRC32C low = new CRC32C();
        high.update(text);
        low.update(text);
        digest = Tensor.wrap(new float[0], 0, (high.getValue() >> 8) << Integer.SIZE | low.getValue());
    }

    /** Returns the type and shape of each parameter, as facts to which more may be added. */
    public static Map<String, String> formsOf(List<ParameterSpec> parameters) {
        Map<String, String> facts = new LinkedHashMap<>();
        parameters.forEach(spec -> facts.put("\"" + spec.name() + "\"", spec.form()));
        return facts;
    }

    /** Starts a comparison, unless one is under way. */
    public void start() {
        if (pending == null) {
            Seam.cross(() -> pending = communicator.allreduceAsync(name, digest, ReduceOp.AVERAGE));
        }
    }

    /** Completes a comparison. Throws on every rank if they differ, naming the first fact that does. */
    public void verify() {
        start();
        try {
            Objects.requireNonNull(pending).await();
        } catch (OperationFailedException mismatch) {
            pending = null;
            throw explain(mismatch);
        }
    }

    /** Lets another comparison start. */
    public void clear() {
        Bucket.settle(pending);
        pending = null;
    }

    private OperationFailedException explain(OperationFailedException mismatch) {
        int ownRank = communicator instanceof ProcessSet set ? set.ranks()[set.rank()] : communicator.rank();
        List<Listing> listings =
                communicator.allgatherObject(name + " in full", new Listing(ownRank, facts), new ListingCodec());
        Listing first = listings.get(0);
        Set<String> keys = new LinkedHashSet<>();
        listings.forEach(listing -> keys.addAll(listing.facts.keySet()));
        for (String key : keys) {
            String expected = first.facts.getOrDefault(key, "missing");
            for (Listing other : listings) {
                String found = other.facts.getOrDefault(key, "missing");
                if (!found.equals(expected)) {
                    return new OperationFailedException(
                            other.jobRank,
                            "Ranks have different " + subject + ": " + key + " is " + expected + " on rank "
                                    + first.jobRank + ", but " + found + " on rank " + other.jobRank + ".",
                            null);
                }
            }
        }
        return mismatch;
    }

    private static final class ListingCodec implements Codec<Listing> {
        @Override
        public byte[] encode(Listing listing) throws IOException {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            DataOutputStream out = new DataOutputStream(bytes);
            out.writeInt(listing.jobRank);
            for (Map.Entry<String, String> fact : listing.facts.entrySet()) {
                out.writeUTF(fact.getKey());
                out.writeUTF(fact.getValue());
            }
            return bytes.toByteArray();
        }

        @Override
        public Listing decode(byte[] bytes) throws IOException {
            DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
            Listing listing = new Listing(in.readInt(), new LinkedHashMap<>());
            while (in.available() > 0) {
                listing.facts.put(in.readUTF(), in.readUTF());
            }
            return listing;
        }
    }
}
