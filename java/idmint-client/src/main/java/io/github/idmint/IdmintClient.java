package io.github.idmint;

import java.net.URI;
import java.net.URISyntaxException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SSLSocketFactory;

/**
 * Issues IDs. It is safe for concurrent use, and a program needs only one.
 *
 * <pre>{@code
 * IdmintClient ids = IdmintClient.builder("http://id-1:8080", "http://id-2:8080").build();
 * long id = ids.next("order");
 * }</pre>
 *
 * <p>A call that gets no ID throws an {@link IdmintException}.
 */
public final class IdmintClient implements AutoCloseable {
    private final Routes routes;
    private final Servers servers;
    private final Holdings holdings;
    private final Sequence snowflakes;

    private IdmintClient(Builder settings, Clock clock) {
        routes = new Routes(settings.token, settings.tokens);
        servers = new Servers(settings.servers, new Http(settings.timeout, settings.tls), clock);
        holdings = new Holdings(servers, routes, clock, settings.cover, settings.snowflakeAge);
        snowflakes = new Sequence(holdings, Source.SNOWFLAKES);
    }

    /** Begins a client for the base URLs of nodes, or of nginx. It stays with a server for as long as that works. */
    public static Builder builder(String... servers) {
        return builder(Arrays.asList(servers));
    }

    /** As {@link #builder(String...)}. */
    public static Builder builder(List<String> servers) {
        return new Builder(servers);
    }

    /** Short for {@code biz(code).next()}. */
    public long next(String biz) {
        return holdings.next(biz);
    }

    /** Short for {@code biz(code).issue(key)}. A {@link Sequence} also takes a series and a date. */
    public String issue(String biz, String key) {
        return biz(biz).issue(key);
    }

    /** Names a biz. It contacts no server, so an unknown code fails only when it is used. */
    public Sequence biz(String code) {
        return new Sequence(holdings, Source.biz(code));
    }

    /** Names one series of a biz, such as a day's or a shop's. */
    public Sequence series(String biz, String name) {
        return new Sequence(holdings, Source.series(biz, name));
    }

    /** Issues a snowflake ID from a small batch that was asked for at most {@link Builder#snowflakeAge} ago. */
    public long nextSnowflake() {
        return snowflakes.next();
    }

    /** Fetches from 1 to 100,000 time-ordered IDs. */
    public long[] snowflakes(int count) {
        return servers.call(routes.snowflakes(count, ""), reply -> reply.numbers(count));
    }

    /** As {@link #snowflakes}, for a layout with a tag field, which it fills. */
    public long[] taggedSnowflakes(long tag, int count) {
        return servers.call(routes.snowflakes(count, "&tag=" + tag), reply -> reply.numbers(count));
    }

    /** Fetches from 1 to 100,000 UUIDs. The version is 7 for time-ordered ones, or 4 for random ones. */
    public List<String> uuids(int version, int count) {
        return servers.call(routes.unstored("/uuid/get", count, "&version=" + version), reply -> reply.ids(count));
    }

    /** Fetches from 1 to 100,000 MongoDB ObjectIds, in hexadecimal. */
    public List<String> objectIds(int count) {
        return servers.call(routes.unstored("/objectid/get", count, ""), reply -> reply.ids(count));
    }

    /** Asks each server once, until one says that it is ready. It draws nothing. */
    public void ping() {
        servers.round(Routes.READY, reply -> reply);
    }

    /** How the client stands now. */
    public Stats stats() {
        return holdings.stats();
    }

    /**
     * Drops every ID in memory, and holds none until {@link #resume}. Meanwhile each ID costs a request. Call it before a
     * checkpoint of the process, or every copy that is restored would issue the same IDs.
     */
    public void suspend() {
        holdings.suspend();
    }

    /** Lets the client hold ranges again, after {@link #suspend}. */
    public void resume() {
        holdings.resume();
    }

    /** Drops the ranges that the client holds, and stops its threads. Calls that wait, and later ones, fail. */
    @Override
    public void close() {
        servers.close();
        holdings.close();
    }

    /** The settings of a client. A wrong one is an {@link IllegalArgumentException}. */
    public static final class Builder {
        private final List<String> servers = new ArrayList<>();
        private final Map<String, String> tokens = new HashMap<>();
        private String token = "";
        private Duration cover = Duration.ofMinutes(10);
        private Duration timeout = Duration.ofSeconds(3);
        private Duration snowflakeAge = Duration.ofSeconds(1);
        private SSLSocketFactory tls;

        private Builder(List<String> urls) {
            for (String url : urls) {
                servers.add(baseUrl(url.trim(), servers.size() + 1));
            }
            if (servers.isEmpty()) {
                throw new IllegalArgumentException("give at least one server, such as http://id-1:8080");
            }
        }

        /** Sets the caller token of every biz that has none of its own here. */
        public Builder token(String token) {
            this.token = checked(token);
            return this;
        }

        /** Sets the caller token of one biz. */
        public Builder token(String biz, String token) {
            tokens.put(biz, checked(token));
            return this;
        }

        /** Sets how long the ranges of a biz should last with no server, at the rate of late. The default is ten minutes. */
        public Builder cover(Duration cover) {
            this.cover = positive("cover", cover);
            return this;
        }

        /** Bounds each wait for one server. It should exceed the servers' request_timeout. The default is three seconds. */
        public Builder timeout(Duration timeout) {
            this.timeout = positive("timeout", timeout);
            return this;
        }

        /** Sets the most time between the request for a snowflake ID and the call that gets it. The default is one second. */
        public Builder snowflakeAge(Duration age) {
            this.snowflakeAge = positive("the snowflake age", age);
            return this;
        }

        /** Sets how to reach https servers, for instance with private roots. The default is the JVM's. */
        public Builder tls(SSLSocketFactory sockets) {
            this.tls = sockets;
            return this;
        }

        /** Makes the client. It contacts no server. */
        public IdmintClient build() {
            return build(new SystemClock());
        }

        IdmintClient build(Clock clock) {
            return new IdmintClient(this, clock);
        }

        // The text is left out of the error, since it may hold a password.
        private static String baseUrl(String url, int number) {
            String problem = "server " + number + " must be a URL like http://host:8080, with no user or query";
            if (!url.matches("https?://[^/@?#]+(/[^?#]*)?")) {
                throw new IllegalArgumentException(problem);
            }
            try {
                return new URI(url).toASCIIString().replaceAll("/+$", "");
            } catch (URISyntaxException e) {
                throw new IllegalArgumentException(problem, e);
            }
        }

        private static String checked(String token) {
            if (!token.trim().matches("[!-~]*")) {
                throw new IllegalArgumentException("a token may hold only printable ASCII characters, with no space");
            }
            return token.trim();
        }

        private static Duration positive(String name, Duration value) {
            if (value.compareTo(Duration.ofMillis(1)) < 0 || value.toDays() > 20) {
                throw new IllegalArgumentException(name + " must be from a millisecond to 20 days, not " + value);
            }
            return value;
        }
    }
}
