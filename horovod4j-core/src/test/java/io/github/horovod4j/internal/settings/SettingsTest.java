package io.github.horovod4j.internal.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.config.HorovodConfig;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
    private static Settings fromEnvironment(String name, String value) {
        return new Settings(Map.of(), new Properties(), Map.of(name, value));
    }

    @Test
    void codeBeatsAPropertyWhichBeatsTheEnvironment() {
        Properties properties = new Properties();
        properties.setProperty("horovod.cache.capacity", "2");
        properties.setProperty("HOROVOD_FUSION_THRESHOLD", "2");
        Settings settings = new Settings(
                Map.of("HOROVOD_CACHE_CAPACITY", "1"),
                properties,
                Map.of("HOROVOD_CACHE_CAPACITY", "3", "HOROVOD_FUSION_THRESHOLD", "3", "HOROVOD_CYCLE_TIME", " 3.5\r"));

        assertThat(settings.get(SettingTable.CACHE_CAPACITY)).isEqualTo(1);
        assertThat(settings.get(SettingTable.FUSION_THRESHOLD)).isEqualTo(2);
        assertThat(settings.get(SettingTable.CYCLE_TIME)).isEqualTo(Duration.ofNanos(3_500_000));
    }

    @ParameterizedTest
    @CsvSource({"1, true", "TRUE, true", "0, false", "false, false", "'', true"})
    void readsSwitches(String text, boolean value) {
        assertThat(fromEnvironment("HOROVOD_SHARED_MEMORY", text).get(SettingTable.SHARED_MEMORY))
                .isEqualTo(value);
    }

    @ParameterizedTest
    @CsvSource({
        "HOROVOD_FUSION_THRESHOLD, 64MB",
        "HOROVOD_FUSION_THRESHOLD, -1",
        "HOROVOD_CYCLE_TIME, NaN",
        "HOROVOD_CYCLE_TIME, -0.5",
        "HOROVOD_SHARED_MEMORY, maybe",
        "HOROVOD_START_TIMEOUT, 0",
        "HOROVOD_SIZE, 0",
        "HOROVOD_PORT_RANGE, 30010-30000",
        "HOROVOD_PORT_RANGE, 0-10",
        "HOROVOD_PORT_RANGE, 30000-",
        "HOROVOD_GLOO_IFACE, 10.0.0.0/33",
        "HOROVOD_GLOO_IFACE, 10.0.0.256/8",
        "HOROVOD_GLOO_IFACE, eth0 eth1",
        "HOROVOD_ADVERTISED_ADDRESS, node0:29400",
        "HOROVOD_GLOO_RENDEZVOUS_ADDR, 'node0,,node1'",
        "HOROVOD_CACHE_CAPACITY, 99999999999"
    })
    void aBadValueFailsInitAndNamesTheSetting(String name, String text) {
        assertThatThrownBy(() ->
                        Horovod.init(HorovodConfig.builder().set(name, text).build()))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageStartingWith(name + " is \"" + text + "\" in code, but it takes ");
    }

    @Test
    void readsAListOfHosts() {
        assertThat(fromEnvironment("HOROVOD_GLOO_RENDEZVOUS_ADDR", "job-0.job, 10.0.0.1,[fd09::1],::1")
                        .get(SettingTable.RENDEZVOUS_HOST))
                .containsExactly("job-0.job", "10.0.0.1", "fd09::1", "::1");
    }

    @ParameterizedTest
    @CsvSource({
        "10.1.128.0/17, 10.1.255.7, true",
        "10.1.128.0/17, 10.1.127.7, false",
        "10.1.2.3/32, 10.1.2.3, true",
        "0.0.0.0/0, 200.1.2.3, true",
        "0.0.0.0/0, ::1, false",
        "fd09::/64, fd09::5, true",
        "fd09::/64, fd09:0:0:1::5, false"
    })
    void aSubnetMatchesItsOwnAddresses(String subnet, String address, boolean inside) throws UnknownHostException {
        assertThat(InterfaceChoice.parse(subnet).matches("eth0", InetAddress.getByName(address)))
                .isEqualTo(inside);
    }

    @Test
    void anEnormousTimeMeansNever() {
        assertThat(fromEnvironment("HOROVOD_START_TIMEOUT", "1e30").get(SettingTable.START_TIMEOUT))
                .isEqualTo(Duration.ofDays(3650));
    }

    @Test
    void anUnknownNameGetsTheNearestKnownOne() {
        assertThat(fromEnvironment("HOROVOD_FUSION_TRESHOLD", "1").unknownNameWarnings())
                .singleElement()
                .asString()
                .contains("HOROVOD_FUSION_TRESHOLD, set in the environment", "Did you mean HOROVOD_FUSION_THRESHOLD?");
    }

    @Test
    void aConfigurationDoesNotPrintItsSecret() {
        assertThat(HorovodConfig.builder().secret("hunter2").build().toString())
                .contains("HOROVOD_SECRET_KEY")
                .doesNotContain("hunter2");
    }
}
