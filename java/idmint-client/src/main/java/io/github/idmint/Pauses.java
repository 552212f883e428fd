package io.github.idmint;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Remembers each Retry-After, during which no server is asked for the IDs of that biz. */
final class Pauses {
    private final Clock clock;
    private final Map<String, Long> ends = new ConcurrentHashMap<>(); // by the subject of a request

    Pauses(Clock clock) {
        this.clock = clock;
    }

    void begin(String subject, long nanos) {
        long now = clock.now();
        ends.values().removeIf(end -> end <= now);
        if (subject != null) {
            ends.merge(subject, now + nanos, Math::max);
        }
    }

    /** The nanoseconds until a server may be asked again, or 0. */
    long left(String subject) {
        Long end = subject == null ? null : ends.get(subject);
        return end == null ? 0 : Math.max(end - clock.now(), 0);
    }
}
