package io.github.horovod4j.cli.spawn;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.github.horovod4j.cli.error.CannotRunException;
import io.github.horovod4j.cli.hosts.Host;
import io.github.horovod4j.cli.text.Shell;
import io.github.horovod4j.internal.text.Words;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Writer;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * A program's files, for hosts that lack them. A host keeps each in a folder of its cache that is named after the
 * content. So a file is sent once, and jobs that share a host or a home folder never spoil each other's.
 */
final class JarCopier {
    private static final int DIGEST_CHARS = 32;

    /** Names what the cache lacks, and unpacks it. A folder appears whole or not at all. */
    private static final String RECEIVER = """
            mkdir -p -- "$1" && cd -- "$1" && shift && landing=$(mktemp -d "$PWD/.landing.XXXXXX") || exit
            trap 'rm -rf -- "$landing"' EXIT
            trap exit HUP PIPE TERM
            wanted=()
            for digest; do [[ -d $digest ]] || wanted+=("$digest"); done
            echo "wanted ${wanted[*]}"
            ((${#wanted[@]})) || exit 0
            tar -xof - -C "$landing" && [[ -e $landing/complete ]] || exit
            for digest in "${wanted[@]}"; do
                mv -- "$landing/$digest" . 2>/dev/null || [[ -d $digest ]] || exit
            done""";

    private static final String WANTED = "wanted ";

    private final Map<Path, String> digests = new LinkedHashMap<>();

    JarCopier(List<Path> files) throws IOException {
        for (Path file : files) {
            digests.put(file, digest(file));
        }
    }

    private static String digest(Path root) throws IOException {
        MessageDigest digest;
        try {
            digest = MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("Every Java has SHA-256.", e);
        }
        try (Stream<Path> tree = Files.walk(root, FileVisitOption.FOLLOW_LINKS);
                OutputStream sink = new DigestOutputStream(OutputStream.nullOutputStream(), digest)) {
            for (Path file : tree.filter(Files::isRegularFile).sorted().toList()) {
                String name = nameOf(root) + "/" + root.relativize(file);
                sink.write((name + "\0" + Files.size(file) + "\0").getBytes(UTF_8));
                Files.copy(file, sink);
            }
        }
        return HexFormat.of().formatHex(digest.digest()).substring(0, DIGEST_CHARS);
    }

    private static String nameOf(Path file) {
        return String.valueOf(file.getFileName());
    }

    /** Copies what the host's cache lacks, and returns where the host then has each file. */
    UnaryOperator<Path> deliver(Ssh ssh, Host host, Path cache) throws IOException, InterruptedException {
        String names = String.join(" ", new LinkedHashSet<>(digests.values()));
        Process shell = ssh.openShell(host, true);
        BufferedReader replies = shell.inputReader(Shell.ENCODING);
        List<String> said = new ArrayList<>();
        try (OutputStream in = shell.getOutputStream()) {
            in.write(Ssh.script("set -- " + Shell.quote(cache.toString()) + " " + names, RECEIVER));
            in.flush();
            String reply = replies.readLine();
            for (; reply != null && !reply.startsWith(WANTED); reply = replies.readLine()) {
                said.add(reply);
            }
            if (reply != null && !reply.equals(WANTED)) {
                pack(List.of(reply.substring(WANTED.length()).split(" ", -1)), in);
            }
        } catch (IOException e) {
            said.add(Words.reason(e));
        }
        said.addAll(0, replies.lines().limit(2).toList());
        replies.transferTo(Writer.nullWriter());
        if (shell.waitFor() != 0) {
            throw new CannotRunException("cannot copy the jars to " + cache + " on " + host.name() + " ("
                    + String.join("; ", said) + "). Both hosts need tar, and that one needs room there.");
        }
        return file -> cache.resolve(requireNonNull(digests.get(file))).resolve(nameOf(file));
    }

    /** Lays the files out as links, which tar follows. */
    private void pack(List<String> wanted, OutputStream archive) throws IOException, InterruptedException {
        Path layout = Files.createTempDirectory("horovod4j-");
        try {
            for (Map.Entry<Path, String> file : digests.entrySet()) {
                Path folder = layout.resolve(file.getValue());
                if (wanted.contains(file.getValue()) && Files.notExists(folder)) {
                    Files.createSymbolicLink(
                            Files.createDirectory(folder).resolve(nameOf(file.getKey())), file.getKey());
                }
            }
            List<String> command = new ArrayList<>(List.of("tar", "-chf", "-", "-C", layout.toString()));
            command.addAll(wanted);
            // An archive that is cut between two files would pass for a whole one.
            command.add(nameOf(Files.createFile(layout.resolve("complete"))));
            Process tar = new ProcessBuilder(command)
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
            try (InputStream packed = tar.getInputStream()) {
                packed.transferTo(archive);
            }
            if (tar.waitFor() != 0) {
                throw new IOException("tar ended with exit code " + tar.exitValue());
            }
        } finally {
            try (Stream<Path> links = Files.walk(layout)) {
                for (Path link : links.sorted(Comparator.reverseOrder()).toList()) {
                    Files.delete(link);
                }
            }
        }
    }
}
