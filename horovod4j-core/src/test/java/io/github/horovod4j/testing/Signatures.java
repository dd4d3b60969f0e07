package io.github.horovod4j.testing;

import static java.util.stream.Collectors.joining;

import java.io.File;
import java.io.IOException;
import java.lang.annotation.Annotation;
import java.lang.reflect.AnnotatedArrayType;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.AnnotatedParameterizedType;
import java.lang.reflect.AnnotatedType;
import java.lang.reflect.AnnotatedWildcardType;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.platform.commons.support.ReflectionSupport;

/** Writes the public API as source would, with generics and nullness. Unlike javap, it shows annotations in place. */
public final class Signatures {
    private static final int KEPT_MODIFIERS = Modifier.PROTECTED | Modifier.ABSTRACT | Modifier.STATIC | Modifier.FINAL;
    private static final List<Class<?>> IMPLIED_SUPERTYPES = List.of(Object.class, Record.class, Enum.class);

    private Signatures() {}

    /** Returns a line for each type and member that users can reach in the module under test. */
    public static List<String> ofThisModule() throws IOException {
        Path classes = Path.of("target", "classes");
        try (Stream<Path> files = Files.walk(classes)) {
            return files.map(file -> classes.relativize(file).toString().replace(File.separatorChar, '.'))
                    .filter(name -> name.endsWith(".class") && !name.contains(".internal."))
                    .map(name -> load(name.substring(0, name.lastIndexOf('.'))))
                    .filter(Signatures::isReachable)
                    .sorted(Comparator.<Class<?>, String>comparing(Class::getPackageName)
                            .thenComparing(Class::getName))
                    .flatMap(Signatures::of)
                    .toList();
        }
    }

    static Stream<String> of(Class<?> type) {
        Stream<String> members = members(type)
                .filter(member -> !member.isSynthetic() && isVisible(member.getModifiers()))
                .sorted(Comparator.comparing(Signatures::place).thenComparing(Signatures::declaration))
                .map(Signatures::declaration)
                .distinct();
        return Stream.concat(Stream.of(header(type)), members).map(line -> name(type) + ": " + line);
    }

    private static Class<?> load(String name) {
        return ReflectionSupport.tryToLoadClass(name).getOrThrow(IllegalStateException::new);
    }

    private static boolean isVisible(int modifiers) {
        return Modifier.isPublic(modifiers) || Modifier.isProtected(modifiers);
    }

    private static boolean isReachable(Class<?> type) {
        return isVisible(type.getModifiers())
                && (type.getEnclosingClass() == null || isReachable(type.getEnclosingClass()));
    }

    /** A hidden supertype has no lines of its own, so what it hands down counts as the heir's. */
    private static Stream<Member> members(Class<?> type) {
        Stream<Member> own = Stream.<Member[]>of(
                        type.getDeclaredFields(), type.getDeclaredConstructors(), type.getDeclaredMethods())
                .flatMap(Stream::of);
        Stream<Member> inherited = directSupertypes(type)
                .map(Signatures::erasure)
                .filter(supertype -> !isReachable(supertype))
                .flatMap(Signatures::members)
                .filter(member -> member instanceof Field || member instanceof Method);
        return Stream.concat(own, inherited);
    }

    private static Stream<AnnotatedType> directSupertypes(Class<?> type) {
        return Stream.concat(Stream.of(type.getAnnotatedSuperclass()), Stream.of(type.getAnnotatedInterfaces()))
                .filter(Objects::nonNull);
    }

    private static Stream<AnnotatedType> reachableSupertypes(Class<?> type) {
        return directSupertypes(type)
                .filter(supertype -> !IMPLIED_SUPERTYPES.contains(erasure(supertype)))
                .flatMap(supertype -> isReachable(erasure(supertype))
                        ? Stream.of(supertype)
                        : reachableSupertypes(erasure(supertype)));
    }

    private static Class<?> erasure(AnnotatedType annotated) {
        Type type = annotated.getType();
        return (Class<?>) (type instanceof ParameterizedType generic ? generic.getRawType() : type);
    }

    private static String header(Class<?> type) {
        return words(
                annotations(type.getPackage()),
                annotations(type),
                type.isSealed() && !type.isEnum() ? "sealed" : "",
                kind(type),
                typeParameters(type.getTypeParameters()),
                list("extends ", reachableSupertypes(type).map(Signatures::type).sorted(), ""));
    }

    private static String kind(Class<?> type) {
        if (type.isRecord()) {
            return Stream.of(type.getRecordComponents())
                    .map(RecordComponent::getName)
                    .collect(joining(", ", "record(", ")"));
        }
        if (type.isEnum()) {
            return "enum";
        }
        return type.isInterface() ? "interface" : words(modifiers(type.getModifiers()), "class");
    }

    /** Constructors come first, then fields, then methods. */
    private static String place(Member member) {
        return member instanceof Method
                ? "2" + member.getName()
                : member instanceof Field ? "1" + member.getName() : "0";
    }

    private static String declaration(Member member) {
        if (member instanceof Field field) {
            return words(
                    annotations(field),
                    modifiers(field.getModifiers()),
                    type(field.getAnnotatedType()),
                    field.getName(),
                    constant(field));
        }
        Executable code = (Executable) member;
        String parameters =
                list("", Stream.of(code.getAnnotatedParameterTypes()).map(Signatures::type), "");
        if (code.isVarArgs()) {
            parameters = parameters.replaceFirst("\\[]$", "...");
        }
        return words(
                annotations(code),
                modifiers(code.getModifiers()),
                typeParameters(code.getTypeParameters()),
                (code instanceof Method ? type(code.getAnnotatedReturnType()) + " " + code.getName() : "new") + "("
                        + parameters + ")",
                list("throws ", Stream.of(code.getAnnotatedExceptionTypes()).map(Signatures::type), ""));
    }

    /** A constant's value is compiled into users' classes. */
    private static String constant(Field field) {
        boolean inlined = Modifier.isStatic(field.getModifiers())
                && (field.getType().isPrimitive() || field.getType() == String.class);
        return inlined
                ? "= " + ReflectionSupport.tryToReadFieldValue(field, null).getOrThrow(IllegalStateException::new)
                : "";
    }

    private static String typeParameters(TypeVariable<?>[] variables) {
        return list(
                "<",
                Stream.of(variables)
                        .map(variable -> variable.getName() + bounds("extends", variable.getAnnotatedBounds())),
                ">");
    }

    private static String bounds(String relation, AnnotatedType[] bounds) {
        String text = Stream.of(bounds).map(Signatures::type).collect(joining(" & "));
        return text.isEmpty() || text.equals("Object") ? "" : " " + relation + " " + text;
    }

    private static String type(AnnotatedType type) {
        String marks = annotations(type);
        if (type instanceof AnnotatedArrayType array) {
            return type(array.getAnnotatedGenericComponentType()) + (marks.isEmpty() ? "[]" : " " + marks + " []");
        }
        if (type instanceof AnnotatedWildcardType wildcard) {
            return words(marks, "?")
                    + bounds("extends", wildcard.getAnnotatedUpperBounds())
                    + bounds("super", wildcard.getAnnotatedLowerBounds());
        }
        if (type instanceof AnnotatedParameterizedType generic) {
            return words(marks, name(erasure(type)))
                    + list(
                            "<",
                            Stream.of(generic.getAnnotatedActualTypeArguments()).map(Signatures::type),
                            ">");
        }
        return words(marks, name(type.getType()));
    }

    private static String name(Type type) {
        return type.getTypeName()
                .replaceFirst("^(io\\.github\\.horovod4j\\.|java\\.lang\\.(?=[A-Z]))", "")
                .replace('$', '.');
    }

    private static String annotations(AnnotatedElement element) {
        return Stream.of(element.getDeclaredAnnotations())
                .map(Annotation::annotationType)
                .map(annotation -> "@" + annotation.getSimpleName())
                .sorted()
                .collect(joining(" "));
    }

    private static String modifiers(int modifiers) {
        return Modifier.toString(modifiers & KEPT_MODIFIERS);
    }

    private static String list(String opening, Stream<String> items, String closing) {
        String text = items.collect(joining(", "));
        return text.isEmpty() ? "" : opening + text + closing;
    }

    private static String words(String... words) {
        return Stream.of(words).filter(word -> !word.isEmpty()).collect(joining(" "));
    }
}
