package io.github.horovod4j.cli.options;

import static java.util.stream.Collectors.joining;

import io.github.horovod4j.cli.error.CannotRunException;
import io.github.horovod4j.cli.text.TextFile;
import io.github.horovod4j.internal.text.Words;
import java.io.StringReader;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.Tag;
import org.yaml.snakeyaml.reader.ReaderException;

/** Reads horovodrun's YAML file. It takes only the tree of nodes, so no object is ever made from the file. */
final class ConfigFile {
    private final Map<String, Flag> flagsByKey = new TreeMap<>();
    private final Set<String> sections = new TreeSet<>();
    private final Map<String, Integer> linesByKey = new HashMap<>();
    private final TextFile file;
    private final SettingChoices choices;

    private ConfigFile(TextFile file, SettingChoices choices) {
        this.file = file;
        this.choices = choices;
        FlagTable.FLAGS.stream()
                .filter(flag -> !flag.key().isEmpty())
                .forEach(flag -> flagsByKey.put(flag.key(), flag));
        flagsByKey.keySet().stream()
                .filter(key -> key.contains("."))
                .forEach(key -> sections.add(key.substring(0, key.indexOf('.'))));
    }

    static void read(Path path, SettingChoices choices) {
        ConfigFile config = new ConfigFile(TextFile.read(path), choices);
        config.compose().ifPresent(root -> config.readSection("", root));
    }

    private Optional<Node> compose() {
        String text = withoutTabs();
        try {
            return Optional.ofNullable(new Yaml().compose(new StringReader(text)));
        } catch (MarkedYAMLException e) {
            throw file.errorAt(
                    e.getProblemMark().getLine() + 1,
                    "this is not YAML: " + Objects.toString(e.getContext(), "") + (e.getContext() == null ? "" : ", ")
                            + e.getProblem() + ".");
        } catch (ReaderException e) {
            long line = text.substring(0, text.indexOf(e.getCodePoint()) + 1)
                    .lines()
                    .count();
            throw file.errorAt((int) line, "this is not text.");
        } catch (YAMLException e) {
            throw new CannotRunException(file.path() + " is not YAML: " + e.getMessage() + ".", e);
        }
    }

    /** YAML forbids tabs, but editors mix them with spaces. The file has two levels, so any indent is the second. */
    private String withoutTabs() {
        boolean indentsByTabs = file.lines().stream().anyMatch(line -> line.matches(" *\t\\s*[^#\\s].*"));
        return file.lines().stream()
                .map(line -> indentsByTabs ? line.replaceFirst("^\\s+", " ") : line)
                .collect(joining("\n"))
                .replace('\t', ' ');
    }

    private void readSection(String prefix, Node section) {
        if (isEmpty(section)) {
            return;
        }
        if (!(section instanceof MappingNode mapping)) {
            throw file.errorAt(lineOf(section), "expected \"key: value\", with a space after the colon.");
        }
        for (NodeTuple entry : mapping.getValue()) {
            Node name = entry.getKeyNode();
            String key = prefix + textOf(name).toLowerCase(Locale.ROOT).replace('-', '_');
            if (sections.contains(key)) {
                readSection(key + ".", entry.getValueNode());
            } else {
                readValue(key, lineOf(name), entry.getValueNode());
            }
        }
    }

    private void readValue(String key, int line, Node value) {
        Flag flag = flagsByKey.get(key);
        if (flag == null) {
            throw file.errorAt(line, "there is no key " + TextFile.quote(key) + ". Did you mean " + nearest(key) + "?");
        }
        Integer earlier = linesByKey.put(key, line);
        if (earlier != null) {
            throw file.errorAt(line, key + " is on line " + earlier + " too. Keep one.");
        }
        if (!isEmpty(value)) {
            String text = textOf(value);
            try {
                choices.choose(flag, key, text);
            } catch (CannotRunException e) {
                throw file.errorAt(line, Words.reason(e));
            }
        }
    }

    /** A key that is spelt right has most likely lost its indent. */
    private String nearest(String key) {
        return flagsByKey.keySet().stream()
                .filter(known -> known.endsWith("." + key))
                .findFirst()
                .orElseGet(() -> Words.nearest(
                        key,
                        Stream.concat(sections.stream(), flagsByKey.keySet().stream())
                                .toList()));
    }

    private String textOf(Node node) {
        if (node instanceof ScalarNode scalar) {
            return scalar.getValue();
        }
        throw file.errorAt(lineOf(node), "expected one value, not a list or a section.");
    }

    private static boolean isEmpty(Node node) {
        return node instanceof ScalarNode scalar
                && (scalar.getTag().equals(Tag.NULL) || scalar.getValue().isBlank());
    }

    private static int lineOf(Node node) {
        return node.getStartMark().getLine() + 1;
    }
}
