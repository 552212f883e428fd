package io.github.idmint;

import java.io.UnsupportedEncodingException;
import java.net.URLEncoder;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.Map;

/** Makes the requests of the HTTP API, in its text form. */
final class Routes {
    static final Request READY = new Request("GET", "/readyz", "", null, false, 0);

    private static final int MAX_BATCH = 100_000;
    private static final int MAX_ID_BYTES = 1024; // generous, since a pattern's IDs are free text
    private static final int MAX_RANGE_BYTES = 64; // at worst, each number is a range of its own

    private final String token;
    private final Map<String, String> tokens;

    Routes(String token, Map<String, String> tokens) {
        this.token = token;
        this.tokens = new HashMap<>(tokens);
    }

    /** One request, for any server. */
    static final class Request {
        final String method;
        final String path;
        final String token;
        final String subject; // the biz or route that a 429 pauses; null for a request that draws nothing
        final boolean stored; // the answer must name its store
        final long limit; // the bytes that the IDs of the answer may take

        Request(String method, String path, String token, String subject, boolean stored, long limit) {
            this.method = method;
            this.path = path;
            this.token = token;
            this.subject = subject;
            this.stored = stored;
            this.limit = limit;
        }
    }

    Request ranges(Source source, long count) {
        return draw(source, path("range", source, count), count * MAX_RANGE_BYTES);
    }

    Request batch(Source source, int count) {
        return draw(source, path("get", source, count), limit(count));
    }

    /** Asks for one ID. The key and the date may be null. */
    Request issue(Source source, String key, LocalDate date) {
        return draw(source, path("get", source, 1) + parameter("key", key) + parameter("date", date), limit(1));
    }

    Request checkRanges(Source source) {
        return check(source, path("range", source, 1));
    }

    Request checkBatch(Source source) {
        return check(source, path("get", source, 1));
    }

    Request snowflakes(int count, String more) {
        String route = "/snowflake/get";
        return new Request("GET", route + query(count) + more, "", route, true, limit(count));
    }

    Request unstored(String route, int count, String more) {
        return new Request("GET", route + query(count) + more, "", route, false, limit(count));
    }

    private Request draw(Source source, String path, long limit) {
        return new Request("GET", path, tokens.getOrDefault(source.biz, token), source.biz, true, limit);
    }

    private Request check(Source source, String path) {
        return new Request("HEAD", path, tokens.getOrDefault(source.biz, token), null, false, 0);
    }

    private static String path(String route, Source source, long count) {
        return "/segment/" + route + "/" + escape(source.biz) + query(count) + parameter("series", source.series);
    }

    private static String parameter(String name, Object value) {
        return value == null ? "" : "&" + name + "=" + escape(value.toString());
    }

    private static String query(long count) {
        return "?format=text&count=" + count;
    }

    private static long limit(int count) {
        if (count < 1 || count > MAX_BATCH) {
            throw new IdmintException.Invalid("count is " + count + ", and must be 1 to " + MAX_BATCH, 0);
        }
        return (long) count * MAX_ID_BYTES;
    }

    private static String escape(String text) {
        try {
            return URLEncoder.encode(text, "UTF-8").replace("+", "%20");
        } catch (UnsupportedEncodingException e) {
            throw new AssertionError("every JVM has UTF-8", e);
        }
    }
}
