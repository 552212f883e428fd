package io.github.idmint;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Keeps rule V11 for one buffer: while it is in use, a node is asked every five seconds whether its ranges are still good.
 *
 * <p>Callers that take from a portion read no clock. Instead an alarm ends the portion when a check is due, which sends the next
 * caller here. All is guarded by the lock of {@link Holdings}.
 */
final class Watch {
    private static final long DUE = TimeUnit.SECONDS.toNanos(5); // then a check runs in the background
    private static final long OVERDUE = TimeUnit.SECONDS.toNanos(10); // then callers wait for it

    private final Holdings holdings;
    private final Buffer buffer;
    private long tried; // when a node was last asked, by a check or a fetch
    private CountDownLatch checking; // null unless a check is under way
    private boolean alarmSet;

    Watch(Holdings holdings, Buffer buffer) {
        this.holdings = holdings;
        this.buffer = buffer;
        this.tried = holdings.clock.now();
    }

    /** Begins a check if one is due. Returns what the caller must wait for before it takes a number, or null. */
    CountDownLatch checkIfDue() {
        long age = holdings.clock.now() - tried;
        if (age < DUE || buffer.held() == 0 || buffer.source == Source.SNOWFLAKES) {
            return null;
        }
        if (checking == null) {
            holdings.flights.execute(this::check);
            checking = new CountDownLatch(1);
        }
        return age >= OVERDUE ? checking : null;
    }

    /** Sees to it that the open portion ends when a check becomes due, or overdue. */
    void setAlarm() {
        if (alarmSet || buffer.source == Source.SNOWFLAKES) {
            return;
        }
        long age = holdings.clock.now() - tried;
        long delay = (age < DUE ? DUE : OVERDUE) - age;
        holdings.clock.after(Math.min(delay, DUE), () -> holdings.locked(this::ring));
        alarmSet = true;
    }

    private void ring() {
        alarmSet = false;
        buffer.endPortion(Portion.now());
    }

    /** Notes when a request that got an answer was sent, or when one was given up. */
    void triedAt(long time) {
        tried = Math.max(tried, time);
    }

    private void check() {
        long sent = holdings.clock.now();
        try {
            holdings.servers.round(holdings.routes.checkRanges(buffer.source), reply -> reply, reply -> holdings.locked(() -> heed(reply)));
            holdings.locked(() -> triedAt(sent));
        } catch (RuntimeException e) { // a refusal has been heeded; with no node in reach, the buffer serves on
            holdings.locked(() -> triedAt(holdings.clock.now()));
        } finally {
            holdings.locked(this::finish);
        }
    }

    // Forgetting the whole buffer also discards a fetch that is under way, whose ranges may be from before the change.
    private void heed(Reply reply) {
        if (reply.outdates(buffer.epoch)) {
            holdings.forget(buffer);
        }
    }

    private void finish() {
        checking.countDown();
        checking = null;
    }
}
