package io.github.horovod4j.cli;

import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Syntax;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads {@code -np} by the library's own rule for the size of a job. */
final class RankCount implements ITypeConverter<Integer> {
    @Override
    public Integer convert(String text) {
        Syntax<Integer> syntax = SettingTable.JOB_SIZE.syntax();
        try {
            return syntax.parser().apply(text);
        } catch (IllegalArgumentException e) {
            throw new TypeConversionException("it takes " + syntax.expected() + ", not \"" + text + "\".");
        }
    }
}
