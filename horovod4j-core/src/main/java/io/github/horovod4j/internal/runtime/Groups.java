package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.transport.wire.WireReader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The groups that the engine serves. A peer may speak in a group before this rank has made it, and is kept waiting. */
final class Groups {
    private record Letter(int sender, WireReader message) {}

    private final Peers peers;
    private final List<Group> all = new ArrayList<>();
    private final Map<Group.Key, Group> byKey = new HashMap<>();
    private final Map<Group.Key, List<Letter>> early = new HashMap<>();
    private final BitSet retiredScopes = new BitSet();

    Groups(Peers peers) {
        this.peers = peers;
    }

    List<Group> all() {
        return all;
    }

    void attach(Group group, long nowNanos) {
        if (group.attached) {
            return;
        }
        group.attached = true;
        all.add(group);
        byKey.put(group.key(), group);
        Arrays.stream(group.neighbours()).forEach(peers::meet);
        for (Letter letter : Objects.requireNonNullElse(early.remove(group.key()), List.<Letter>of())) {
            group.receive(letter.sender, letter.message, nowNanos);
        }
    }

    void retire(int scope) {
        retiredScopes.set(scope);
        all.stream().filter(group -> group.key().scope() == scope).forEach(Group::retire);
        all.removeIf(group -> group.key().scope() == scope);
        byKey.keySet().removeIf(key -> key.scope() == scope);
        early.keySet().removeIf(key -> key.scope() == scope);
    }

    void deliver(int groupCode, int sender, WireReader message, long nowNanos) {
        Group.Key key = Group.Key.fromWire(groupCode, sender);
        Group group = byKey.get(key);
        if (group != null) {
            group.receive(sender, message, nowNanos);
        } else if (!retiredScopes.get(key.scope())) {
            early.computeIfAbsent(key, unused -> new ArrayList<>()).add(new Letter(sender, message.rest()));
        }
    }
}
