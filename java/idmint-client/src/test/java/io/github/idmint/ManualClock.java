package io.github.idmint;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** Time that passes only when a test says so. */
final class ManualClock implements Clock {
    private final Map<Runnable, Long> tasks = new ConcurrentHashMap<>();
    private volatile long now;

    void pass(long seconds) {
        now += TimeUnit.SECONDS.toNanos(seconds);
        List<Runnable> due = tasks.keySet().stream().filter(task -> tasks.get(task) <= now).collect(Collectors.toList());
        due.forEach(tasks::remove);
        due.forEach(Runnable::run);
    }

    @Override
    public long now() {
        return now;
    }

    @Override
    public void after(long nanos, Runnable task) {
        tasks.put(task, now + nanos);
    }

    @Override
    public void close() {
        tasks.clear();
    }
}
