package io.github.idmint;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** One fetch for a buffer, in as many requests as that takes. It goes on through an outage, so that the numbers are there in time. */
final class Flight implements Runnable {
    private static final long MAX_SIZE = 1_000_000; // of one request
    private static final long MAX_SNOWFLAKES = 10_000;
    private static final long ROOM_SHARE = 1000; // a fetch takes at most a thousandth of what is left below the ceiling

    private final Holdings holdings;
    private final Buffer buffer;
    private long wanted; // still to fetch
    private int failures; // in a row
    private int limitedRounds; // that a rate limit has refused, since the last success
    private boolean answered; // a node has answered the latest request

    /** The next news from a flight: numbers in the buffer, or a failure. */
    static final class Landing {
        final CountDownLatch done = new CountDownLatch(1);
        private volatile IdmintException failure;

        void await(long nanos) {
            if (!Servers.await(done, nanos)) {
                throw new IdmintException.Unavailable("no idmint server answered in time", null);
            }
            if (failure != null) {
                throw failure.copy();
            }
        }
    }

    /** What one request brought. */
    private static final class Answer {
        final List<Range> ranges;
        final long life;
        final long most; // that one fetch should take
        final String epoch; // or null

        Answer(List<Range> ranges, long life, long most, String epoch) {
            this.epoch = epoch;
            this.ranges = ranges;
            this.life = life;
            this.most = most;
        }
    }

    /** Needs the lock. */
    Flight(Holdings holdings, Buffer buffer) {
        this.holdings = holdings;
        this.buffer = buffer;
        this.wanted = buffer.pace.size();
    }

    @Override
    public void run() {
        if (buffer.forgotten) {
            return;
        }
        long sent = Portion.now();
        Answer answer = null;
        IdmintException failure = null;
        try {
            answer = fetch();
        } catch (IdmintException e) {
            failure = e;
        } catch (RuntimeException | OutOfMemoryError e) { // or the buffer would wait for this flight for ever
            failure = new IdmintException.Unavailable("a request to idmint failed: " + e, e);
        }
        holdings.lock.lock();
        try {
            if (buffer.forgotten) {
                return;
            }
            if (failure == null) {
                succeed(answer, sent);
            } else if (failure instanceof IdmintException.RateLimited) {
                slowDown((IdmintException.RateLimited) failure);
            } else {
                fail(failure);
            }
        } finally {
            holdings.lock.unlock();
        }
    }

    private void succeed(Answer answer, long sent) {
        buffer.pace.speedUp();
        failures = 0;
        limitedRounds = 0;
        if (answer.epoch != null) {
            buffer.epoch = answer.epoch;
        }
        buffer.endPortion(Portion.now());
        buffer.pace.most = Math.min(answer.most, buffer.maxCount);
        buffer.add(answer.ranges, sent, answer.life);
        wanted = Math.min(wanted, buffer.pace.most) - Math.min(wanted, MAX_SIZE);
        boolean again = wanted > 0 && !buffer.isFull();
        land(null, again);
        if (again) {
            holdings.flights.execute(this);
        }
    }

    private void slowDown(IdmintException.RateLimited limit) {
        limitedRounds++;
        buffer.late |= buffer.source != Source.SNOWFLAKES;
        if (answered) { // and not refused by the client itself, for an earlier Retry-After
            buffer.pace.slowDown(Math.min(wanted, MAX_SIZE));
            wanted = Math.min(wanted, buffer.pace.size());
        }
        if (limitedRounds < Servers.PATIENCE && holdings.servers.isWorthWaiting(limit)) {
            holdings.flights.schedule(this, limit.nanos, TimeUnit.NANOSECONDS);
        } else {
            land(limit, false);
        }
    }

    private void fail(IdmintException failure) {
        buffer.watch.triedAt(holdings.clock.now());
        failures++;
        buffer.late |= buffer.source != Source.SNOWFLAKES;
        // A biz that has never worked may not exist, so it is not worth an endless flight. Nor are IDs that soon age.
        boolean endless = buffer.worked && buffer.source.isBiz();
        boolean again = failure instanceof IdmintException.Unavailable && (failures < Servers.PATIENCE || endless);
        if (!again || failures >= Servers.PATIENCE || buffer.held() > 0) {
            land(buffer.held() > 0 && again ? null : failure, again);
        }
        if (!again && !buffer.worked) {
            holdings.forget(buffer); // or wrong codes would fill the memory
        }
        if ("store_unavailable".equals(failure.code())) { // a node that has lost its database may still hold enough for a smaller request
            wanted = Math.max(Math.min(wanted, MAX_SIZE) / 2, Math.min(wanted, Pace.FIRST_SIZE));
        }
        if (again) {
            holdings.flights.schedule(this, Servers.backOffMs(failures), TimeUnit.MILLISECONDS);
        }
    }

    private void land(IdmintException failure, boolean again) {
        buffer.landing.failure = failure;
        buffer.landing.done.countDown();
        buffer.landing = again ? new Landing() : null;
    }

    /** Makes a round, and further ones for as long as asking for fewer may help. */
    private Answer fetch() {
        while (true) {
            int count = (int) Math.min(wanted, MAX_SIZE);
            answered = false;
            try {
                return buffer.source == Source.SNOWFLAKES ? fetchSnowflakes(count) : fetchRanges(count);
            } catch (IdmintException.Invalid e) {
                if (e.maxCount < 1 || e.maxCount >= count) {
                    throw e;
                }
                wanted = e.maxCount;
                buffer.maxCount = e.maxCount;
            } catch (IdmintException.Exhausted e) {
                if (count == 1) {
                    throw e;
                }
                wanted = count / 2;
            }
        }
    }

    private Answer fetchRanges(int count) {
        long sent = holdings.clock.now();
        Routes.Request request = holdings.routes.ranges(buffer.source, count);
        return holdings.servers.round(request, reply -> readRanges(reply, count), reply -> holdings.locked(() -> heed(reply, sent)));
    }

    private static Answer readRanges(Reply reply, int count) {
        long lifeMs = reply.number("Idmint-Life-Ms", -1);
        long life = lifeMs < 0 ? Range.NEVER : TimeUnit.MILLISECONDS.toNanos(Math.min(lifeMs, Integer.MAX_VALUE));
        long most = Math.max(reply.number("Idmint-Room", Long.MAX_VALUE) / ROOM_SHARE, Pace.FIRST_SIZE);
        return new Answer(reply.ranges(count), life, most, reply.epoch());
    }

    // The answer to a fetch, even a refusal, is also a check of the ranges that are held (rule V11).
    private void heed(Reply reply, long sent) {
        answered = true;
        buffer.watch.triedAt(sent);
        if (reply.outdates(buffer.epoch)) {
            buffer.dropAll(Portion.now());
        }
    }

    private Answer fetchSnowflakes(int count) {
        long[] ids = holdings.servers.round(holdings.routes.snowflakes(count, ""), reply -> reply.numbers(count));
        List<Range> ranges = Arrays.stream(ids).mapToObj(id -> new Range(id, 1, 1)).collect(Collectors.toList());
        return new Answer(ranges, holdings.snowflakeAge, MAX_SNOWFLAKES, null);
    }
}
