package io.github.idmint;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/** The buffers of a client, and the way to an ID when the current portion has none. */
final class Holdings {
    private static final int KEPT_SERIES = 10_000; // beyond so many, the one that was used longest ago loses its ranges
    private static final int THREADS = 8;
    private static final long PROMPTLY = TimeUnit.SECONDS.toNanos(1); // the wait for a node, if the numbers in memory could serve
    private static final int SLOTS = 256; // a power of two

    final Servers servers;
    final Routes routes;
    final Clock clock;
    final long snowflakeAge;
    final ReentrantLock lock = new ReentrantLock();
    final ScheduledThreadPoolExecutor flights = Daemons.pool(THREADS);

    private final long cover;
    private final Map<String, Buffer> byCode = new ConcurrentHashMap<>(); // the bizs again, to be read with no lock

    // The latest portions of bizs, by the hash of the code, which is a shorter way than byCode. They are read with no lock. That is safe
    // since a portion's fields are final, and one that has been replaced has ended.
    private final Portion[] slots = new Portion[SLOTS];

    // Guarded by the lock.
    private final Map<Source, Buffer> others = new HashMap<>();
    private final Map<Source, Buffer> series = new LinkedHashMap<>(16, 0.75f, true); // in the order of their last use
    private long issuedByForgotten;
    private long waits;
    private boolean suspended;

    Holdings(Servers servers, Routes routes, Clock clock, Duration cover, Duration snowflakeAge) {
        this.servers = servers;
        this.routes = routes;
        this.cover = cover.toNanos();
        this.snowflakeAge = snowflakeAge.toNanos();
        this.clock = clock;
        Arrays.fill(slots, Portion.EMPTY);
    }

    void locked(Runnable work) {
        lock.lock();
        try {
            work.run();
        } finally {
            lock.unlock();
        }
    }

    long next(String biz) {
        Portion portion = slots[slotOf(biz)];
        long id = biz != null && biz.equals(portion.biz) ? portion.take() : Portion.NONE;
        return id != Portion.NONE ? id : lookUp(biz);
    }

    private static int slotOf(String biz) {
        return Objects.hashCode(biz) & (SLOTS - 1);
    }

    private long lookUp(String biz) {
        Buffer buffer = biz == null ? null : byCode.get(biz);
        long id = buffer == null ? Portion.NONE : buffer.current.take();
        return id != Portion.NONE ? id : await(Source.biz(biz), null);
    }

    /** Takes a number under the lock, and waits for a node if that is needed first. A handle, unless null, gets the portion. */
    long await(Source source, Sequence handle) {
        long since = Portion.now();
        for (boolean first = true; ; first = false) {
            Runnable wait;
            lock.lock();
            try {
                servers.checkOpen();
                if (suspended) {
                    break;
                }
                Buffer buffer = bufferOf(source, since);
                buffer.late |= buffer.landing != null && buffer.held() > 0 && source != Source.SNOWFLAKES && Portion.now() - since >= PROMPTLY;
                CountDownLatch check = buffer.watch.checkIfDue();
                long id = check == null ? takeHeld(buffer, since) : Portion.NONE;
                if (id != Portion.NONE) {
                    if (handle != null) {
                        handle.use(buffer.current);
                    }
                    return id;
                }
                waits += first ? 1 : 0;
                wait = check == null ? waitForFlight(buffer) : waitForCheck(buffer, check);
            } finally {
                lock.unlock();
            }
            wait.run();
        }
        return fetchOne(source);
    }

    // These two need the lock, and what they return runs without it.
    private Runnable waitForFlight(Buffer buffer) {
        launch(buffer);
        Flight.Landing landing = buffer.landing;
        if (buffer.held() > 0) { // though aged
            return () -> Servers.await(landing.done, PROMPTLY);
        }
        return () -> landing.await(servers.patienceNanos());
    }

    private Runnable waitForCheck(Buffer buffer, CountDownLatch check) {
        return () -> {
            if (!Servers.await(check, PROMPTLY)) {
                locked(() -> buffer.watch.triedAt(clock.now()));
            }
        };
    }

    private long fetchOne(Source source) {
        if (source == Source.SNOWFLAKES) {
            return servers.call(routes.snowflakes(1, ""), reply -> reply.numbers(1))[0];
        }
        return servers.call(routes.ranges(source, 1), reply -> reply.ranges(1)).get(0).first;
    }

    private long takeHeld(Buffer buffer, long since) {
        long id = buffer.current.take();
        if (id != Portion.NONE) {
            return id;
        }
        long now = Portion.now();
        buffer.endPortion(now);
        if (!buffer.dropAged(since)) {
            return Portion.NONE;
        }
        if (buffer.needsRefill(now) && servers.pauses.left(buffer.source.biz) == 0) {
            launch(buffer);
        }
        buffer.watch.setAlarm();
        Portion portion = buffer.beginPortion(now);
        if (buffer.source.isBiz()) {
            slots[slotOf(portion.biz)] = portion;
        }
        return portion.first;
    }

    private void launch(Buffer buffer) {
        if (buffer.landing == null) {
            flights.execute(new Flight(this, buffer));
            buffer.landing = new Flight.Landing();
        }
    }

    private Map<Source, Buffer> home(Source source) {
        return source.series == null ? others : series;
    }

    private Buffer bufferOf(Source source, long now) {
        Buffer buffer = home(source).get(source);
        if (buffer != null) {
            return buffer;
        }
        buffer = new Buffer(source, new Pace(cover, now));
        buffer.watch = new Watch(this, buffer);
        home(source).put(source, buffer);
        if (source.isBiz()) {
            byCode.put(source.biz, buffer);
        }
        if (series.size() > KEPT_SERIES) {
            forget(series.values().iterator().next());
        }
        return buffer;
    }

    /** Drops a buffer and its numbers, and sends those who wait for it to a new one. It needs the lock. */
    void forget(Buffer buffer) {
        buffer.endPortion(Portion.now());
        if (home(buffer.source).remove(buffer.source, buffer)) {
            issuedByForgotten += buffer.pace.issued();
        }
        if (buffer.source.isBiz()) {
            byCode.remove(buffer.source.biz, buffer);
        }
        buffer.forgotten = true;
        if (buffer.landing != null) {
            buffer.landing.done.countDown();
        }
    }

    void suspend() {
        locked(() -> {
            suspended = true;
            all().forEach(this::forget);
        });
    }

    void resume() {
        locked(() -> suspended = false);
    }

    private List<Buffer> all() {
        List<Buffer> all = new ArrayList<>(others.values());
        all.addAll(series.values());
        return all;
    }

    Stats stats() {
        Stats stats = new Stats();
        stats.requests = servers.requests.sum();
        stats.failures = servers.failures.sum();
        lock.lock();
        try {
            stats.issued = issuedByForgotten;
            stats.waits = waits;
            for (Buffer buffer : all()) {
                long used = buffer.current.used();
                stats.issued += buffer.pace.issued() + used;
                stats.held += buffer.held();
                if (buffer.source.isBiz() && buffer.worked) {
                    double rate = buffer.pace.rate(used, Portion.now());
                    stats.dry += buffer.held() == 0 ? 1 : 0;
                    stats.secondsLeft = rate > 0 ? Math.min(stats.secondsLeft, buffer.held() / rate) : stats.secondsLeft;
                }
            }
        } finally {
            lock.unlock();
        }
        return stats;
    }

    /** Follows {@link Servers#close}. A thread that is in a request ends when that does. */
    void close() {
        locked(() -> {
            flights.shutdownNow();
            clock.close();
            all().forEach(this::forget);
        });
    }
}
