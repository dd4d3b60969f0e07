package io.github.horovod4j.cli.timeline;

import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One event of a Chrome trace, with the fields that the report uses. Any may be absent. */
record Event(
        @Nullable String ph,
        @Nullable String name,
        @Nullable Long pid,
        @Nullable Double ts,
        @Nullable JsonObject args) {
    long micros() {
        return ts == null ? 0 : ts.longValue();
    }

    Optional<String> argument(String key) {
        return args != null && args.get(key) instanceof JsonPrimitive value
                ? Optional.of(value.getAsString())
                : Optional.empty();
    }
}
