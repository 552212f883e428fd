package io.github.idmint;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** The ranges of one biz or series, or a few snowflake IDs. What is not volatile is guarded by the lock of {@link Holdings}. */
final class Buffer {
    private static final int MAX_RANGES = 100_000; // but for those of one answer

    final Source source;
    final Pace pace;
    volatile Portion current = Portion.EMPTY;

    volatile boolean forgotten;

    Watch watch;
    String epoch; // that came with the ranges; null if no node has named one
    Flight.Landing landing; // null unless a flight is under way
    long maxCount = Long.MAX_VALUE; // the biz's, once a server has named it; belongs to the flight
    boolean worked; // a fetch has succeeded
    boolean late; // no newer range could be had promptly, so aged ones serve

    private final Deque<Range> ranges = new ArrayDeque<>(2);
    private long left; // in ranges, which include the current portion

    Buffer(Source source, Pace pace) {
        this.source = source;
        this.pace = pace;
    }

    long held() {
        return left - current.used();
    }

    boolean isFull() {
        return ranges.size() >= MAX_RANGES;
    }

    /** Claims the portion's first number for the caller. The buffer must hold some. */
    Portion beginPortion(long now) {
        Range range = ranges.getFirst();
        long until = now < range.renew ? range.renew : range.expires;
        long count = Math.min(range.count, pace.portion());
        current = new Portion(source.biz, range.first, range.stride, count, late ? Range.NEVER : until);
        return current;
    }

    void endPortion(long now) {
        long used = current.end();
        current = Portion.EMPTY;
        pace.count(used, now);
        if (used == 0) {
            return;
        }
        Range range = ranges.getFirst();
        left -= used;
        if (used == range.count) {
            ranges.removeFirst();
        } else {
            range.first += used * range.stride;
            range.count -= used;
        }
    }

    void dropAll(long now) {
        endPortion(now);
        ranges.clear();
        left = 0;
    }

    /** Drops the ranges that were too old when a caller came, and reports whether one can serve it. A biz keeps them until a newer one arrives. */
    boolean dropAged(long since) {
        if (left > 0 && ranges.getLast().expires < since && source != Source.SNOWFLAKES) {
            return late;
        }
        while (left > 0 && ranges.getFirst().expires < since) {
            left -= ranges.removeFirst().count;
        }
        return left > 0;
    }

    /** Is for a buffer that holds some numbers. */
    boolean needsRefill(long now) {
        return (left <= pace.due() || now >= ranges.getLast().renew) && !isFull();
    }

    /** Takes in the ranges of a request that was sent at some time. No portion may be open. */
    void add(List<Range> more, long sent, long life) {
        boolean ages = life != Range.NEVER;
        if (ages && left > 0 && (late || ranges.getLast().expires == Range.NEVER)) { // what is held is older than the biz allows
            ranges.clear();
            left = 0;
        }
        for (Range range : more) {
            if (ages) {
                range.renew = sent + life * 3 / 4;
                range.expires = sent + life;
            }
            if (left > 0 && ranges.getLast().continuesIn(range)) {
                ranges.getLast().count += range.count;
            } else {
                ranges.addLast(range);
            }
            left += range.count;
        }
        pace.life = life;
        worked = true;
        late = false;
    }
}
