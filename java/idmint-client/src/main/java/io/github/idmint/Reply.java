package io.github.idmint;

import java.io.UnsupportedEncodingException;
import java.net.HttpURLConnection;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** The answer of a server. One that is not what was asked for is an {@link IllegalArgumentException}. */
final class Reply {
    private static final int TOO_MANY_REQUESTS = 429;
    private static final List<String> OUTDATING = Arrays.asList("halted", "unknown_biz", "unauthorized", "invalid");

    final int status;
    private final Function<String, String> headers;
    private final String body;

    Reply(int status, Function<String, String> headers, String body) {
        this.status = status;
        this.headers = headers;
        this.body = body;
    }

    /** Is null if the answer names none. */
    String store() {
        return headers.apply("Idmint-Store");
    }

    /** Is null if the answer names none. */
    String epoch() {
        return headers.apply("Idmint-Epoch");
    }

    /** Whether the ranges that came with some epoch may no longer be issued. A refusal of the count alone says nothing of them. */
    boolean outdates(String heldEpoch) {
        boolean refused = status != HttpURLConnection.HTTP_OK && OUTDATING.contains(headers.apply("Idmint-Code"));
        if (refused && headers.apply("Idmint-Max-Count") == null) {
            return true;
        }
        return epoch() != null && !epoch().equals(heldEpoch);
    }

    long number(String header, long absent) {
        String text = headers.apply(header);
        return text == null ? absent : Long.parseLong(text);
    }

    /** Says what went wrong, if the status is not 200. An answer with no code is a proxy's. */
    IdmintException failure() throws UnsupportedEncodingException {
        String code = headers.apply("Idmint-Code");
        if (code == null && status != TOO_MANY_REQUESTS) {
            return new IdmintException.Unavailable("HTTP " + status, null);
        }
        String detail = URLDecoder.decode(Objects.toString(headers.apply("Idmint-Detail"), "HTTP " + status), "UTF-8");
        if (status == TOO_MANY_REQUESTS) {
            return new IdmintException.RateLimited(detail, retryAfterNanos());
        }
        if (status / 100 == 4) {
            return IdmintException.refusal(code, detail, number("Idmint-Max-Count", 0));
        }
        return new IdmintException.Unavailable(code, code + ": " + detail, null);
    }

    // A proxy may give a date, or nothing.
    private long retryAfterNanos() {
        String seconds = Objects.toString(headers.apply("Retry-After"), "");
        return TimeUnit.SECONDS.toNanos(seconds.matches("[0-9]{1,9}") ? Long.parseLong(seconds) : 1);
    }

    List<String> ids(int count) {
        List<String> ids = lines();
        require(ids.size() == count && !ids.contains(""), ids.size() + " IDs instead of " + count);
        return ids;
    }

    long[] numbers(int count) {
        return ids(count).stream().mapToLong(Long::parseLong).toArray();
    }

    /** Reads exactly count numbers. */
    List<Range> ranges(long count) {
        require(!body.startsWith("{"), "JSON instead of text; the node is too old for this client");
        List<Range> ranges = new ArrayList<>();
        long total = 0;
        for (String line : lines()) {
            long[] parts = Arrays.stream(line.split(" ")).mapToLong(Long::parseLong).toArray();
            require(parts.length == 3, "a line that is not 'first last stride'");
            long first = parts[0];
            long last = parts[1];
            long stride = parts[2];
            require(first >= 1 && last >= first && stride >= 1 && (last - first) % stride == 0, "the range " + line);
            Range range = new Range(first, stride, (last - first) / stride + 1);
            require(range.count <= count - total, "more than " + count + " numbers");
            ranges.add(range);
            total += range.count;
        }
        require(total == count, total + " numbers instead of " + count);
        return ranges;
    }

    // A line that was cut off could end in half an ID, which is another ID.
    private List<String> lines() {
        require(body.endsWith("\n"), "it was cut off");
        return Arrays.asList(body.substring(0, body.length() - 1).split("\n", -1));
    }

    static void require(boolean holds, String otherwise) {
        if (!holds) {
            throw new IllegalArgumentException(otherwise);
        }
    }
}
