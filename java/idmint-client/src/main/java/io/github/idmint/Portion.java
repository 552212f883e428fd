package io.github.idmint;

import java.util.concurrent.atomic.AtomicLongArray;

/**
 * The front of a buffer's first range, which callers share with no lock. Each addition to the counter claims one
 * index, and only an index below count is an ID. The buffer looks at its rate between portions.
 */
final class Portion {
    /** No ID is negative. */
    static final long NONE = -1;
    static final Portion EMPTY = new Portion(null, 0, 0, 0, Range.NEVER);

    // The counter is the middle of an array, so that the other fields stay in each core's cache.
    private static final int TAKEN = 8;
    private static final long ORIGIN = System.nanoTime();

    final String biz;
    final long first;
    private final long stride;
    private final long count;
    private final long until; // callers go to the buffer after this
    private final AtomicLongArray counter = new AtomicLongArray(2 * TAKEN);

    /** Claims the first number for whoever makes it. */
    Portion(String biz, long first, long stride, long count, long until) {
        this.biz = biz;
        this.first = first;
        this.stride = stride;
        this.count = count;
        this.until = until;
        counter.set(TAKEN, 1);
    }

    /** The client's time, in nanoseconds. It is never negative. */
    static long now() {
        return System.nanoTime() - ORIGIN;
    }

    long take() {
        if (until != Range.NEVER && now() >= until) {
            return NONE;
        }
        long index = counter.getAndIncrement(TAKEN);
        return index < count ? first + index * stride : NONE;
    }

    long used() {
        return Math.min(counter.get(TAKEN), count);
    }

    /** Stops callers from taking any more, and returns how many they took. */
    long end() {
        return Math.min(counter.getAndSet(TAKEN, count), count);
    }
}
