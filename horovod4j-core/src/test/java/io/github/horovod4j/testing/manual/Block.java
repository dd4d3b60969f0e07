package io.github.horovod4j.testing.manual;

/** A fenced block of a page, and the line of its opening fence. */
public record Block(int line, String language, String code) {}
