package io.github.horovod4j.cli.program;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.cli.Jars;
import io.github.horovod4j.cli.error.CannotRunException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class JavaProgramTest {
    @TempDir
    Path folder;

    @Test
    void followsTheManifestAsJavaDoes() throws IOException {
        Path jar = Jars.write(
                folder.resolve("app.jar"),
                Map.of("Main-Class", "a.App ", "Add-Opens", "java.base/java.nio  java.base/java.io"));
        JavaProgram program = JavaProgram.ofJar(jar, List.of());
        assertThat(program.main()).isEqualTo("a.App");
        assertThat(program.options())
                .containsExactly(
                        "--add-opens=java.base/java.nio=ALL-UNNAMED", "--add-opens=java.base/java.io=ALL-UNNAMED");
    }

    @Test
    void refusesAJarWithNoMainClass() throws IOException {
        Path jar = Jars.write(folder.resolve("library.jar"), Map.of());
        assertThatThrownBy(() -> JavaProgram.ofJar(jar, List.of()))
                .isInstanceOf(CannotRunException.class)
                .hasMessageContaining("library.jar has no Main-Class");
    }

    @Test
    void refusesAFileThatIsNoJar() throws IOException {
        Path jar = Files.writeString(folder.resolve("page.jar"), "<html>");
        assertThatThrownBy(() -> JavaProgram.ofJar(jar, List.of()))
                .isInstanceOf(CannotRunException.class)
                .hasMessageContaining("page.jar as a jar");
    }
}
