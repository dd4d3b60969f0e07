package io.github.horovod4j.internal.net;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.horovod4j.internal.settings.SettingTable;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * How two ends prove to each other that they know the secret and speak the same version. Both messages have a fixed
 * size, so nothing from a stranger is parsed.
 *
 * <ol>
 *   <li>Each sends a greeting: a magic word, the version, and a fresh random challenge. This never changes.
 *   <li>The dialer sends an HMAC of its role and both greetings. The listener answers with its own if that was right,
 *       and with zeros if not, so a stranger gets nothing to test guesses against.
 * </ol>
 */
final class Handshake {
    static final int VERSION = 1;
    static final int GREETING_BYTES = 32;

    private static final byte[] MAGIC = "horovod4j\r\n\0".getBytes(UTF_8);
    private static final SecureRandom CHALLENGES = new SecureRandom();

    enum Role {
        DIALER,
        LISTENER
    }

    private final Role role;
    private final Secret secret;
    private final byte[] greeting = new byte[GREETING_BYTES];
    private byte @Nullable [] peerGreeting;
    private boolean complete;

    Handshake(Role role, Secret secret) {
        this.role = role;
        this.secret = secret;
        CHALLENGES.nextBytes(greeting);
        ByteBuffer.wrap(greeting).put(MAGIC).putInt(VERSION);
    }

    byte[] greeting() {
        return greeting.clone();
    }

    boolean isComplete() {
        return complete;
    }

    int expectedBytes() {
        return peerGreeting == null ? GREETING_BYTES : Secret.PROOF_BYTES;
    }

    /** Takes the peer's next {@link #expectedBytes}, and gives any answer to {@code reply}. */
    void receive(byte[] message, Consumer<byte[]> reply) throws ProtocolException {
        byte[] theirs = peerGreeting;
        if (theirs == null) {
            checkGreeting(message);
            peerGreeting = message;
            if (role == Role.DIALER) {
                reply.accept(proof(role, greeting, message));
            }
            return;
        }
        Role peerRole = role == Role.DIALER ? Role.LISTENER : Role.DIALER;
        complete = MessageDigest.isEqual(message, proof(peerRole, theirs, greeting));
        if (role == Role.LISTENER) {
            reply.accept(complete ? proof(role, greeting, theirs) : new byte[Secret.PROOF_BYTES]);
        }
        if (!complete) {
            throw new ProtocolException(
                    "it has another secret. Give every rank the same " + SettingTable.SECRET.name());
        }
    }

    private byte[] proof(Role prover, byte[] proversGreeting, byte[] otherGreeting) {
        return secret.prove(prover.name().getBytes(UTF_8), proversGreeting, otherGreeting);
    }

    private static void checkGreeting(byte[] message) throws ProtocolException {
        if (!Arrays.equals(message, 0, MAGIC.length, MAGIC, 0, MAGIC.length)) {
            throw new ProtocolException("what answers there is not horovod4j. Check the address and port");
        }
        int version = ByteBuffer.wrap(message).getInt(MAGIC.length);
        if (version != VERSION) {
            throw new ProtocolException("it speaks wire protocol version " + version + " and this process version "
                    + VERSION + ". Run the same horovod4j release everywhere");
        }
    }
}
