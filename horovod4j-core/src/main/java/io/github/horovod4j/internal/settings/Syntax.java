package io.github.horovod4j.internal.settings;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * What a setting's text may look like.
 *
 * @param expected says so to a user, completing "it takes ..."
 * @param parser throws {@link IllegalArgumentException} or {@link ArithmeticException} for anything else
 */
public record Syntax<T>(String expected, Function<String, T> parser) {
    private static final BigDecimal MAX_NANOS =
            BigDecimal.valueOf(Duration.ofDays(3650).toNanos());

    static final Syntax<String> TEXT = new Syntax<>("text", text -> text);

    static final Syntax<Boolean> SWITCH =
            new Syntax<>("1, 0, true or false", text -> switch (text.toLowerCase(Locale.ROOT)) {
                case "1", "true" -> true;
                case "0", "false" -> false;
                default -> throw new IllegalArgumentException();
            });

    static final Syntax<Long> BYTES = new Syntax<>(
            "a whole number of bytes, 0 or more", text -> inRange(Long.parseLong(text), 0, Long.MAX_VALUE));

    static final Syntax<Duration> SECONDS =
            new Syntax<>("a number of seconds, 0 or more", text -> duration(text, 9, 0));

    static final Syntax<Duration> POSITIVE_SECONDS =
            new Syntax<>("a number of seconds, 0.001 or more", text -> duration(text, 9, 1_000_000));

    static final Syntax<Duration> MILLISECONDS =
            new Syntax<>("a number of milliseconds, 0 or more", text -> duration(text, 6, 0));

    static final Syntax<List<List<Integer>>> RANK_LISTS = new Syntax<>(
            "lists of ranks such as 0,1;2,3, or none",
            text -> text.equalsIgnoreCase("none")
                    ? List.of()
                    : Stream.of(text.split(";")).map(Syntax::ranks).toList());

    static final Syntax<String> HOST = new Syntax<>("one host's name or address, without a port", Syntax::host);

    static final Syntax<List<String>> HOSTS =
            new Syntax<>("names or addresses without a port, separated by commas", text -> list(text, Syntax::host));

    static final Syntax<List<InterfaceChoice>> INTERFACES =
            new Syntax<>("interfaces or subnets, such as eth0,10.1.0.0/16", text -> list(text, InterfaceChoice::parse));

    static final Syntax<PortRange> PORTS = new Syntax<>("a range of ports such as 29500-29599, or any", Syntax::ports);

    private static <T> List<T> list(String text, Function<String, T> parser) {
        return Stream.of(text.split(",", -1))
                .map(item -> parser.apply(matching(item.strip(), "\\S+")))
                .toList();
    }

    /** An IPv6 address has at least two colons, and may be in brackets. A single colon would start a port. */
    private static String host(String text) {
        return matching(
                text.replaceFirst("^\\[(.*)]$", "$1"), "[\\w.-]+|(\\p{XDigit}*:){2}[\\p{XDigit}:.]*(%[\\w.-]+)?");
    }

    private static PortRange ports(String text) {
        if (text.equalsIgnoreCase("any")) {
            return PortRange.ANY;
        }
        String[] ends = text.split("-", 2);
        int low = (int) inRange(Long.parseLong(ends[0].strip()), 1, 65_535);
        return new PortRange(low, (int) inRange(Long.parseLong(ends[ends.length - 1].strip()), low, 65_535));
    }

    private static String matching(String text, String pattern) {
        if (!text.matches(pattern)) {
            throw new IllegalArgumentException();
        }
        return text;
    }

    private static List<Integer> ranks(String text) {
        return Stream.of(text.split(",", -1))
                .map(rank -> Integer.valueOf(rank.strip()))
                .sorted()
                .toList();
    }

    static Syntax<Integer> integer(int min, int max) {
        return new Syntax<>(
                "a whole number from " + min + " to " + max, text -> (int) inRange(Long.parseLong(text), min, max));
    }

    /** Takes a constant's name, or one of its {@code aliases}, in any case. */
    static <E extends Enum<E>> Syntax<E> oneOf(Class<E> type, Map<String, E> aliases) {
        List<String> names = Stream.of(type.getEnumConstants())
                .map(constant -> constant.name().toLowerCase(Locale.ROOT))
                .toList();
        int last = names.size() - 1;
        return new Syntax<>(String.join(", ", names.subList(0, last)) + " or " + names.get(last), text -> {
            E aliased = aliases.get(text.toLowerCase(Locale.ROOT));
            return aliased != null ? aliased : Enum.valueOf(type, text.toUpperCase(Locale.ROOT));
        });
    }

    private static long inRange(long value, long min, long max) {
        if (value < min || value > max) {
            throw new IllegalArgumentException();
        }
        return value;
    }

    /** Caps at ten years, which is never, so that deadlines in nanoseconds cannot overflow. */
    private static Duration duration(String text, int powerOfTenToNanos, long minNanos) {
        BigDecimal nanos =
                new BigDecimal(text).scaleByPowerOfTen(powerOfTenToNanos).min(MAX_NANOS);
        return Duration.ofNanos(inRange((long) Math.floor(nanos.doubleValue()), minNanos, Long.MAX_VALUE));
    }
}
