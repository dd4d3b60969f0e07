package io.github.horovod4j.examples;

/** Training that cannot go on. All ranks find this out together, so none is left waiting. */
final class TrainingException extends Exception {
    private static final long serialVersionUID = 1L;

    TrainingException(String message) {
        super(message);
    }
}
