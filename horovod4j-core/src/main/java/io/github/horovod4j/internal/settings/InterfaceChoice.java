package io.github.horovod4j.internal.settings;

import java.math.BigInteger;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.function.BiPredicate;

/** An interface's name, or a subnet, which serves where each host names its interfaces differently. */
public final class InterfaceChoice {
    private static final String OCTET = "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)";
    private static final String IPV4 = OCTET + "(\\." + OCTET + "){3}";

    private final String text;
    private final BiPredicate<String, InetAddress> test;

    private InterfaceChoice(String text, BiPredicate<String, InetAddress> test) {
        this.text = text;
        this.test = test;
    }

    static InterfaceChoice parse(String text) {
        int slash = text.indexOf('/');
        if (slash < 0) {
            return new InterfaceChoice(text, (name, address) -> name.equals(text));
        }
        byte[] subnet = numeric(text.substring(0, slash));
        int prefixBits = Integer.parseUnsignedInt(text.substring(slash + 1));
        if (Integer.compareUnsigned(prefixBits, Byte.SIZE * subnet.length) > 0) {
            throw new IllegalArgumentException();
        }
        return new InterfaceChoice(text, (name, address) -> sharePrefix(subnet, address.getAddress(), prefixBits));
    }

    /** The JDK looks up anything that is not plainly a number, unless it is in brackets. */
    private static byte[] numeric(String address) {
        try {
            return InetAddress.getByName(address.matches(IPV4) ? address : "[" + address + "]")
                    .getAddress();
        } catch (UnknownHostException e) {
            throw new IllegalArgumentException(e);
        }
    }

    private static boolean sharePrefix(byte[] one, byte[] other, int prefixBits) {
        int differingBits = new BigInteger(1, one).xor(new BigInteger(1, other)).bitLength();
        return one.length == other.length && differingBits <= Byte.SIZE * one.length - prefixBits;
    }

    /** Tells whether an address of the interface called {@code name} is meant. */
    public boolean matches(String name, InetAddress address) {
        return test.test(name, address);
    }

    @Override
    public String toString() {
        return text;
    }
}
