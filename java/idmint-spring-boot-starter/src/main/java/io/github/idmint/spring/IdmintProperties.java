package io.github.idmint.spring;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.springframework.boot.context.properties.ConfigurationProperties;

/** The properties under {@code idmint}. */
@ConfigurationProperties("idmint")
public class IdmintProperties {
    /** Base URLs of idmint's nodes, or of the nginx in front of them. */
    private List<String> servers = new ArrayList<>();

    /** Caller token of every biz that is not in idmint.tokens. */
    private String token = "";

    /** Caller tokens, by biz. */
    private final Map<String, String> tokens = new HashMap<>();

    /** Bizs, by table. A table that is not listed takes its keys from the biz of its own name. */
    private final Map<String, String> tables = new HashMap<>();

    /** How long the ranges of a biz should last with no server. A longer time leaves larger gaps at exit. */
    private Duration cover = Duration.ofMinutes(10);

    /** Longest wait for one server. Keep it above the servers' request_timeout. */
    private Duration timeout = Duration.ofSeconds(3);

    /** Most time between the request for a snowflake ID and the call of nextSnowflake that gets it. */
    private Duration snowflakeAge = Duration.ofSeconds(1);

    /** Name of the SSL bundle for https servers, if the JVM's own trust is not enough. */
    private String sslBundle;

    /** Whether the start fails, instead of logging a warning, if a node refuses the biz of some table. */
    private boolean requireBizs;

    private final MybatisPlus mybatisPlus = new MybatisPlus();

    public List<String> getServers() {
        return servers;
    }

    public void setServers(List<String> servers) {
        this.servers = servers;
    }

    public String getToken() {
        return token;
    }

    public void setToken(String token) {
        this.token = token;
    }

    public Map<String, String> getTokens() {
        return tokens;
    }

    public Map<String, String> getTables() {
        return tables;
    }

    public Duration getCover() {
        return cover;
    }

    public void setCover(Duration cover) {
        this.cover = cover;
    }

    public Duration getTimeout() {
        return timeout;
    }

    public void setTimeout(Duration timeout) {
        this.timeout = timeout;
    }

    public Duration getSnowflakeAge() {
        return snowflakeAge;
    }

    public void setSnowflakeAge(Duration snowflakeAge) {
        this.snowflakeAge = snowflakeAge;
    }

    public String getSslBundle() {
        return sslBundle;
    }

    public void setSslBundle(String sslBundle) {
        this.sslBundle = sslBundle;
    }

    public boolean isRequireBizs() {
        return requireBizs;
    }

    public void setRequireBizs(boolean requireBizs) {
        this.requireBizs = requireBizs;
    }

    public MybatisPlus getMybatisPlus() {
        return mybatisPlus;
    }

    /** The properties under {@code idmint.mybatis-plus}. */
    public static class MybatisPlus {
        /** Whether every key of the type ASSIGN_ID comes from idmint. */
        private boolean enabled;

        public boolean isEnabled() {
            return enabled;
        }

        public void setEnabled(boolean enabled) {
            this.enabled = enabled;
        }
    }
}
