package io.github.horovod4j.tensorflow;

import io.github.horovod4j.integrations.ExampleContract;

/** The examples in real processes. */
class ExampleIT extends ExampleContract {
    ExampleIT() {
        super("tensorflow");
    }
}
