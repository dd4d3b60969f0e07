package io.github.horovod4j.cli.bench;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads sizes such as {@code 4096}, {@code 64K} or {@code 128MiB}, in powers of 1024. */
final class ByteCount implements ITypeConverter<Long> {
    private static final Pattern SIZE = Pattern.compile("(\\d{1,18}) ?(?:([KMG])I?)?B?");

    @Override
    public Long convert(String text) {
        Matcher size = SIZE.matcher(text.toUpperCase(Locale.ROOT));
        if (!size.matches()) {
            throw new TypeConversionException("it takes a size such as 4096, 64K, 128M or 1G, not \"" + text + "\".");
        }
        int shift = size.group(2) == null ? 0 : 10 * (1 + "KMG".indexOf(size.group(2)));
        long count = Long.parseLong(size.group(1));
        if (count > Long.MAX_VALUE >> shift) {
            throw new TypeConversionException(text + " is too large.");
        }
        return count << shift;
    }
}
