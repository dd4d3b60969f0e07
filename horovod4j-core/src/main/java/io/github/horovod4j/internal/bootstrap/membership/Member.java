package io.github.horovod4j.internal.bootstrap.membership;

import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;

/**
 * What the others need to know of a rank on the TCP back end.
 *
 * @param host equal for ranks that may be able to share memory
 * @param address where it accepts connections, or the wildcard for any address of the rendezvous's host
 * @param sharedMemoryBytes the free shared memory that it sees, or {@link #NO_SHARED_MEMORY}
 */
public record Member(String host, InetSocketAddress address, long sharedMemoryBytes) {
    /** Shared memory is switched off, or this system has none. */
    public static final long NO_SHARED_MEMORY = -1;

    public static Member read(WireReader in) {
        String host = in.text();
        byte[] address = new byte[in.number(16)];
        in.raw(ByteBuffer.wrap(address), address.length);
        try {
            return new Member(
                    host, new InetSocketAddress(InetAddress.getByAddress(address), in.number(65_535)), in.number());
        } catch (UnknownHostException e) {
            throw new MalformedMessageException("an address of " + address.length + " bytes");
        }
    }

    Member seenFrom(InetAddress rendezvous) {
        return address.getAddress().isAnyLocalAddress()
                ? new Member(host, new InetSocketAddress(rendezvous, address.getPort()), sharedMemoryBytes)
                : this;
    }

    public void write(WireWriter out) {
        out.text(host)
                .bytes(ByteBuffer.wrap(address.getAddress().getAddress()))
                .number(address.getPort())
                .number(sharedMemoryBytes);
    }
}
