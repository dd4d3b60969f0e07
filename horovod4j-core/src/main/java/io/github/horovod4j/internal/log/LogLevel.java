package io.github.horovod4j.internal.log;

/** Horovod's levels, from the most talkative. The library itself writes only debug lines and warnings. */
public enum LogLevel {
    TRACE,
    DEBUG,
    INFO,
    WARNING,
    ERROR,
    FATAL;

    boolean shows(LogLevel line) {
        return compareTo(line) <= 0;
    }
}
