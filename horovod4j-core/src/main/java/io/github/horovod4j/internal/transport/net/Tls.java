package io.github.horovod4j.internal.transport.net;

import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.text.Words;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/**
 * One end's part in TLS, which needs no key store. Each end makes a certificate of its own, vouches for its fingerprint
 * with the job's secret in the {@link Handshake}, and accepts only the one that the other vouched for.
 */
public final class Tls {
    static final int FINGERPRINT_BYTES = 32;
    private static final String PROTOCOL = "TLSv1.3";

    private final boolean required;
    private @Nullable SelfSignedKey identity;

    private Tls(boolean required) {
        this.required = required;
    }

    /** Every connection is encrypted or refused. */
    public static Tls required() {
        Tls tls = new Tls(true);
        tls.identity();
        return tls;
    }

    /** Dials in the clear, and accepts each connection in the way that it asks for. */
    public static Tls onRequest() {
        return new Tls(false);
    }

    boolean isRequired() {
        return required;
    }

    byte[] fingerprint() {
        try {
            return fingerprintOf(identity().certificate());
        } catch (CertificateException e) {
            throw unavailable(e);
        }
    }

    /** Each engine has a context of its own, so there is no session to resume in place of showing the certificate. */
    SSLEngine engine(Handshake.Role role, byte[] peerFingerprint) {
        try {
            SSLContext context = SSLContext.getInstance(PROTOCOL);
            context.init(identity().keyManagers(), new TrustManager[] {new Pin(peerFingerprint)}, null);
            SSLEngine engine = context.createSSLEngine();
            engine.setUseClientMode(role == Handshake.Role.DIALER);
            engine.setNeedClientAuth(true);
            engine.setEnabledProtocols(new String[] {PROTOCOL});
            return engine;
        } catch (GeneralSecurityException e) {
            throw unavailable(e);
        }
    }

    private SelfSignedKey identity() {
        try {
            if (identity == null) {
                identity = new SelfSignedKey();
            }
            return identity;
        } catch (GeneralSecurityException e) {
            throw unavailable(e);
        }
    }

    private static byte[] fingerprintOf(X509Certificate certificate) throws CertificateException {
        try {
            return MessageDigest.getInstance("SHA-256").digest(certificate.getEncoded());
        } catch (NoSuchAlgorithmException e) {
            throw new CertificateException(e);
        }
    }

    private static IllegalStateException unavailable(GeneralSecurityException cause) {
        return new IllegalStateException(
                SettingTable.TLS.name() + " needs TLS 1.3 and elliptic curves, which this Java lacks ("
                        + Words.reason(cause) + "). Use a full JDK, or add the module jdk.crypto.ec.",
                cause);
    }

    /** Trusts one certificate. */
    private static final class Pin implements X509TrustManager {
        private final byte[] fingerprint;

        Pin(byte[] fingerprint) {
            this.fingerprint = fingerprint;
        }

        @Override
        public void checkClientTrusted(X509Certificate[] chain, String authType) throws CertificateException {
            if (!MessageDigest.isEqual(fingerprint, fingerprintOf(chain[0]))) {
                throw new CertificateException("the certificate is not the one that the secret vouched for");
            }
        }

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String authType) throws CertificateException {
            checkClientTrusted(chain, authType);
        }

        @Override
        public X509Certificate[] getAcceptedIssuers() {
            return new X509Certificate[0];
        }
    }
}
