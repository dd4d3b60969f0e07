package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.memory.Memory;
import java.util.List;

/**
 * Sends each slice straight to its owner: in step k, to the rank k ahead, while receiving from the rank k behind. It
 * serves alltoall, and gather and scatter, whose other slices are empty. Ranks with nothing to say never connect.
 */
final class Exchange {
    private Exchange() {}

    static Schedule schedule(
            Team team, Memory input, List<Range> sent, Memory output, List<Range> received, int packetElements) {
        Copies outgoing = new Copies(team, input, packetElements);
        Copies incoming = new Copies(team, output, packetElements);
        return Schedule.stages(team.size(), step -> {
            int to = (team.rank() + (int) step) % team.size();
            int from = Math.floorMod(team.rank() - step, team.size());
            return step == 0
                    ? List.of(incoming.take(sent.get(to).of(input), received.get(from)))
                    : List.of(outgoing.send(sent.get(to), to), incoming.receive(from, received.get(from)));
        });
    }
}
