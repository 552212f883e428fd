package io.github.idmint.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.FilteredClassLoader;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.core.env.MapPropertySource;

class AutoConfigurationTest {
    private final ApplicationContextRunner bare =
            new ApplicationContextRunner().withConfiguration(AutoConfigurations.of(IdmintAutoConfiguration.class));
    private final ApplicationContextRunner runner = bare.withPropertyValues("idmint.servers[0]=" + deadServer());

    private static String deadServer() {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return "http://127.0.0.1:" + socket.getLocalPort();
        } catch (IOException e) {
            throw new IllegalStateException(e);
        }
    }

    @Test
    void aMissingOrWrongServerIsNamed() {
        bare.run(context -> assertThat(context).getFailure().rootCause().hasMessageContaining("idmint.servers"));
        bare.withPropertyValues("idmint.servers=http://a:1, id-2:8080")
                .run(context -> assertThat(context).getFailure().rootCause().hasMessageContaining("server 2 must be a URL"));
    }

    @Test
    void everyAdapterIsOptional() {
        runner.withPropertyValues("idmint.mybatis-plus.enabled=true")
                .withClassLoader(new FilteredClassLoader("org.hibernate", "com.baomidou", "org.apache.shardingsphere", "io.micrometer.core",
                        "org.springframework.boot.actuate", "org.springframework.boot.health"))
                .run(context -> assertThat(context.getBeanDefinitionNames())
                        .filteredOn(name -> name.matches("idmint[A-Z].*"))
                        .containsExactlyInAnyOrder("idmintClient", "idmintTableKeys", "idmintLifecycle", "idmintBizCheck"));
    }

    @Test
    void mybatisPlusKeepsItsOwnKeysUnlessAsked() {
        runner.run(context -> assertThat(context).doesNotHaveBean(MybatisPlusKeys.class));
        runner.withPropertyValues("idmint.mybatis-plus.enabled=true").run(context -> assertThat(context).hasSingleBean(MybatisPlusKeys.class));
    }

    @Test
    void aTableMapsToItsOwnNameUnlessItIsListed() {
        runner.withPropertyValues("idmint.tables.t_order=shop.order").run(context -> {
            TableKeys keys = context.getBean(TableKeys.class);
            assertEquals("shop.order", keys.bizOf("`sales`.`T_ORDER`"));
            assertEquals("user", keys.bizOf("\"user\""));
        });
    }

    @Test
    void theKeysOfMapsBindAsTheyAreWritten() {
        Map<String, Object> properties = Map.of("secret", "a", "idmint.tokens.shop:order", "${secret}", "idmint.tokens.shoporder", "b",
                "idmint.tokens.cn-发票", "c", "idmint.tokens[shop:refund]", "d", "idmint.tokens.shop.cart", "e",
                "idmint.tables.order$log", "order");
        runner.withInitializer(context -> context.getEnvironment().getPropertySources().addFirst(new MapPropertySource("file", properties)))
                .run(context -> {
                    assertEquals(Map.of("shop:order", "a", "shoporder", "b", "cn-发票", "c", "shop:refund", "d", "shop.cart", "e"),
                            ExactKeys.bind(context.getEnvironment(), "idmint.tokens"));
                    assertEquals("order", context.getBean(TableKeys.class).bizOf("order$log"));
                });
    }

    @Test
    void anOutageDoesNotStopTheStart() {
        runner.withPropertyValues("idmint.require-bizs=true", "idmint.tables.t_order=order").run(context -> assertThat(context).hasNotFailed());
    }

    @Test
    void aBootThatIsTooOldIsToldTheVersionThatIsNeeded() {
        assertThatThrownBy(() -> BootVersionCheck.check("3.0.13")).hasMessageContaining("needs Spring Boot 3.1 or later, and this is 3.0.13");
        List.of("3.1.0", "3.10.1", "4.0.0").forEach(BootVersionCheck::check);
    }

    @Test
    void healthIsDownWithNoServerAndNoNumbers() {
        runner.run(context -> {
            assertEquals("DOWN", context.getBean(IdmintHealth.Boot3.class).health().getStatus().getCode());
            SimpleMeterRegistry registry = new SimpleMeterRegistry();
            context.getBean(IdmintMetrics.class).bindTo(registry);
            assertEquals(1, registry.get("idmint.client.failures").functionCounter().count());
        });
        runner.withPropertyValues("management.health.idmint.enabled=false")
                .run(context -> assertThat(context).doesNotHaveBean("idmintHealthIndicator"));
    }

    @Test
    void editorsGetHintsForTheProperties() throws IOException {
        assertThat(Files.readString(Path.of("target/classes/META-INF/spring-configuration-metadata.json")))
                .contains("idmint.servers", "idmint.mybatis-plus.enabled", "Base URLs");
    }
}
