package io.github.idmint;

/**
 * How many numbers to hold. A fetch is 16 times what was issued in the last 8% of a cover, and the next is due when
 * nine tenths of that is left. So at a steady rate a client holds from 1.15 to 2.43 covers, as a node does.
 */
final class Pace {
    static final long FIRST_SIZE = 100;

    private static final int FACTOR = 16;

    // What servers have said.
    long most = Long.MAX_VALUE; // in one fetch
    long life = Range.NEVER; // of the last range

    private long allowed = Long.MAX_VALUE; // in one fetch, by a rate limit
    private boolean slowed; // no fetch has succeeded since it was lowered

    private final long window;
    private long issued;
    private Tally older;
    private Tally newer; // less than a window old
    private double drawn; // in the last window
    private long span = 1; // the part of the window that was measured

    /** How many numbers had been issued by some time. */
    private static final class Tally {
        final long at;
        final long issued;

        Tally(long at, long issued) {
            this.at = at;
            this.issued = issued;
        }
    }

    Pace(long coverNanos, long now) {
        window = coverNanos / 100 * 8;
        older = new Tally(now, 0);
        newer = older;
    }

    /** Measures the rate. */
    void count(long n, long now) {
        issued += n;
        if (now - newer.at >= window) {
            older = newer;
            newer = new Tally(now, issued);
        }
        long measured = Math.max(now - older.at, 1);
        span = Math.min(measured, window);
        drawn = (double) (issued - older.issued) * span / measured;
        if (issued - newer.issued > drawn) { // after a quiet time
            drawn = issued - newer.issued;
            span = Math.max(now - newer.at, 1);
        }
    }

    long issued() {
        return issued;
    }

    /** The IDs a second of late, which falls while none are issued. */
    double rate(long unreported, long now) {
        return (issued + unreported - older.issued) * 1e9 / Math.max(now - older.at, 1e9);
    }

    /** The size of the next fetch. If ranges age, it is what would be issued in the life of one. */
    long size() {
        double times = Math.min(FACTOR, (double) life / span);
        return Math.min(Math.max((long) (times * drawn), FIRST_SIZE), Math.min(most, allowed));
    }

    /** Halves the fetches, after a rate limit has refused one of some size. */
    void slowDown(long refused) {
        allowed = Math.max(refused / 2, 1);
        slowed = true;
    }

    /** Follows each fetch that succeeds. From the second after a refusal on, the fetches may double again. */
    void speedUp() {
        if (!slowed) {
            allowed = Math.min(allowed, Long.MAX_VALUE / 2) * 2;
        }
        slowed = false;
    }

    /** How many numbers are left when the next fetch begins. */
    long due() {
        return size() - size() / 10;
    }

    /** How many numbers to issue before the rate is measured again. */
    long portion() {
        return Math.max(Math.min((long) drawn / 16, size() / 10), Math.min(10, most / 10 + 1));
    }
}
