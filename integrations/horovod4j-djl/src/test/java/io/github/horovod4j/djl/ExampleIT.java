package io.github.horovod4j.djl;

import io.github.horovod4j.integrations.ExampleContract;

/** EasyTrain in real processes. */
class ExampleIT extends ExampleContract {
    ExampleIT() {
        super("djl");
    }
}
