package io.github.horovod4j.examples;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.io.IOException;
import java.io.InputStream;
import java.util.Properties;
import org.junit.jupiter.api.Test;

class ExamplesTest {
    private static final JavaClasses EXAMPLES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackagesOf(Hello.class);

    @Test
    void useThePublicApiAlone() {
        classes()
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage(
                        "io.github.horovod4j",
                        "io.github.horovod4j.config",
                        "io.github.horovod4j.error",
                        "io.github.horovod4j.tensor",
                        "io.github.horovod4j.training",
                        "io.github.horovod4j.checkpoint",
                        "io.github.horovod4j.elastic",
                        "io.github.horovod4j.kvstore",
                        "io.github.horovod4j.examples..",
                        "java..",
                        "org.jspecify.annotations",
                        "picocli")
                .check(EXAMPLES);
    }

    @Test
    void theIndexListsEveryProgramAndNothingElse() throws IOException {
        Properties index = new Properties();
        try (InputStream in = Hello.class.getResourceAsStream("examples.properties")) {
            index.load(in);
        }

        assertThat(EXAMPLES)
                .filteredOn(type -> type.tryGetMethod("main", String[].class).isPresent())
                .extracting(JavaClass::getName)
                .containsExactlyInAnyOrder(index.values().toArray(String[]::new));
    }
}
