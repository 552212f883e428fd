package io.github.idmint.spring;

import org.springframework.boot.SpringBootVersion;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;

/** Names the version of Spring Boot that the starter needs, before an older one fails on a missing class. */
final class BootVersionCheck implements ApplicationContextInitializer<ConfigurableApplicationContext> {
    @Override
    public void initialize(ConfigurableApplicationContext context) {
        check(SpringBootVersion.getVersion());
    }

    static void check(String version) {
        if (version != null && version.matches("([12]|3\\.0)\\..*")) {
            throw new IllegalStateException("idmint-spring-boot-starter needs Spring Boot 3.1 or later, and this is " + version
                    + ". Upgrade Spring Boot, or use idmint-client without the starter.");
        }
    }
}
