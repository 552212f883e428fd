package io.github.idmint.spring;

import io.github.idmint.IdmintClient;
import jakarta.persistence.EntityManagerFactory;
import java.util.List;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.ConfigurableEnvironment;

/** Makes an {@link IdmintClient} from {@code idmint.servers}, and connects it to those libraries that the application has. */
@AutoConfiguration(beforeName = "com.baomidou.mybatisplus.autoconfigure.IdentifierGeneratorAutoConfiguration")
@EnableConfigurationProperties(IdmintProperties.class)
public class IdmintAutoConfiguration {
    @Bean
    @ConditionalOnMissingBean
    IdmintClient idmintClient(IdmintProperties properties, ConfigurableEnvironment environment, ObjectProvider<SslBundles> bundles) {
        if (properties.getServers().isEmpty()) {
            throw new InvalidConfigurationPropertyValueException("idmint.servers", "", "Give the URLs of idmint's nodes, such as http://id-1:8080.");
        }
        IdmintClient.Builder builder = IdmintClient.builder(properties.getServers())
                .token(properties.getToken())
                .cover(properties.getCover())
                .timeout(properties.getTimeout())
                .snowflakeAge(properties.getSnowflakeAge());
        ExactKeys.bind(environment, "idmint.tokens").forEach(builder::token);
        if (properties.getSslBundle() != null) {
            builder.tls(bundles.getObject().getBundle(properties.getSslBundle()).createSslContext().getSocketFactory());
        }
        return builder.build();
    }

    @Bean
    TableKeys idmintTableKeys(IdmintClient client, ConfigurableEnvironment environment) {
        return new TableKeys(client, ExactKeys.bind(environment, "idmint.tables"));
    }

    @Bean
    IdmintLifecycle idmintLifecycle(List<IdmintClient> clients) {
        return new IdmintLifecycle(clients);
    }

    @Bean
    BizCheck idmintBizCheck(TableKeys keys, IdmintProperties properties) {
        return new BizCheck(keys, properties.isRequireBizs());
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "com.baomidou.mybatisplus.core.incrementer.IdentifierGenerator")
    @ConditionalOnProperty("idmint.mybatis-plus.enabled")
    static class ForMybatisPlus {
        @Bean
        MybatisPlusKeys idmintIdentifierGenerator(TableKeys keys) {
            return new MybatisPlusKeys(keys);
        }

        @Bean
        static MybatisPlusSetting idmintMybatisPlusSetting(ObjectProvider<MybatisPlusKeys> keys) {
            return new MybatisPlusSetting(keys);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = {"org.hibernate.Session", "org.springframework.orm.jpa.AbstractEntityManagerFactoryBean"})
    static class ForHibernate {
        @Bean
        static HibernateSetting idmintHibernateSetting(ObjectProvider<TableKeys> keys) {
            return new HibernateSetting(keys);
        }

        @Bean
        IdClassCheck idmintIdClassCheck(ObjectProvider<EntityManagerFactory> factories) {
            return new IdClassCheck(factories);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.apache.shardingsphere.infra.algorithm.keygen.core.KeyGenerateAlgorithm")
    static class ForShardingSphere {
        @Bean
        static ShardingSphereKeys.Registration idmintShardingSphereRegistration(ObjectProvider<TableKeys> keys) {
            return new ShardingSphereKeys.Registration(keys);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "io.micrometer.core.instrument.binder.MeterBinder")
    static class ForMicrometer {
        @Bean
        IdmintMetrics idmintMetrics(IdmintClient client) {
            return new IdmintMetrics(client);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.boot.actuate.health.HealthIndicator")
    @ConditionalOnProperty(name = "management.health.idmint.enabled", matchIfMissing = true)
    static class ForHealthInBoot3 {
        @Bean
        IdmintHealth.Boot3 idmintHealthIndicator(IdmintClient client) {
            return new IdmintHealth.Boot3(client);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.boot.health.contributor.HealthIndicator")
    @ConditionalOnMissingClass("org.springframework.boot.actuate.health.HealthIndicator")
    @ConditionalOnProperty(name = "management.health.idmint.enabled", matchIfMissing = true)
    static class ForHealthInBoot4 {
        @Bean
        IdmintHealth.Boot4 idmintHealthIndicator(IdmintClient client) {
            return new IdmintHealth.Boot4(client);
        }
    }
}
