package io.github.horovod4j.checkpoint;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.checkpoint.Header;
import io.github.horovod4j.internal.checkpoint.ShardIndex;
import io.github.horovod4j.internal.checkpoint.TensorEntry;
import io.github.horovod4j.internal.checkpoint.UnsupportedTypeException;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.tensor.Tensor;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/** Reads a model from one file, or from the shards of an index. */
final class ModelReader {
    private ModelReader() {}

    static Map<String, Tensor> tensorsOf(Path file) throws IOException {
        TensorMap tensors = new TensorMap();
        if (ShardIndex.isIndex(file)) {
            readShards(ShardIndex.read(file), tensors);
        } else {
            read(file, name -> true, tensors);
        }
        return tensors;
    }

    static Map<String, String> metadataOf(Path file) throws IOException {
        return ShardIndex.isIndex(file)
                ? ShardIndex.read(file).metadata()
                : headerOf(file).metadata();
    }

    private static void readShards(ShardIndex index, TensorMap tensors) throws IOException {
        Map<String, Path> homes = locate(index.weightMap());
        for (Path shard : new LinkedHashSet<>(homes.values())) {
            try {
                read(shard, name -> shard.equals(homes.get(name)), tensors);
            } catch (IOException e) {
                throw inShard(shard, e);
            }
        }
        if (!tensors.keySet().equals(homes.keySet())) {
            throw new IOException("its shards changed while they were read. Read it again once they are written");
        }
    }

    /** Finds every tensor from the headers alone, so that a bad last shard is not found only after gigabytes. */
    private static Map<String, Path> locate(Map<String, Path> listed) throws IOException {
        Map<String, Path> homes = new LinkedHashMap<>(listed);
        Set<String> missing = new LinkedHashSet<>(listed.keySet());
        for (Path shard : new LinkedHashSet<>(listed.values())) {
            for (String name : namesIn(shard)) {
                // Hugging Face's loaders also take the tensors that the index leaves out.
                Path home = homes.putIfAbsent(name, shard);
                if (shard.equals(home)) {
                    missing.remove(name);
                } else if (home != null && !listed.containsKey(name)) {
                    throw new IOException("\"" + name + "\" is in both " + home + " and " + shard
                            + ". Name the right one in the index's weight_map");
                }
            }
        }
        if (!missing.isEmpty()) {
            String name = missing.iterator().next();
            throw new IOException("it puts \"" + name + "\" in " + listed.get(name)
                    + ", which has no such tensor. Take the index and its shards from one revision of the model");
        }
        return homes;
    }

    private static Set<String> namesIn(Path shard) throws IOException {
        try {
            return headerOf(shard).entries().keySet();
        } catch (IOException e) {
            throw inShard(shard, e);
        }
    }

    private static IOException inShard(Path shard, IOException cause) {
        if (cause instanceof NoSuchFileException) {
            String state = Files.isSymbolicLink(shard) ? " is a link to a missing file" : " is missing";
            return new IOException("its shard " + shard + state + ". Download or copy the whole model", cause);
        }
        // A file system's failure names its file already.
        return cause instanceof FileSystemException
                ? cause
                : new IOException("its shard " + shard + " is unusable: " + Words.reason(cause), cause);
    }

    private static Header headerOf(Path file) throws IOException {
        try (FileChannel channel = open(file)) {
            return Header.read(channel);
        }
    }

    private static void read(Path file, Predicate<String> wanted, TensorMap tensors) throws IOException {
        try (FileChannel channel = open(file)) {
            Map<String, TensorEntry> entries = Header.read(channel).entries();
            for (String name : entries.keySet().stream().filter(wanted).toList()) {
                try {
                    tensors.put(name, requireNonNull(entries.get(name)).read(channel));
                } catch (UnsupportedTypeException e) {
                    String remedy = "Convert it in Python, or remove it from the map to go on without it.";
                    tensors.putUnreadable(
                            name, "Cannot read \"" + name + "\" of " + file + ": " + Words.reason(e) + ". " + remedy);
                }
            }
        }
    }

    private static FileChannel open(Path file) throws IOException {
        if (Files.isDirectory(file)) {
            throw new IOException("it is a folder. Give a *.safetensors file, or a sharded model's *.index.json");
        }
        return FileChannel.open(file);
    }
}
