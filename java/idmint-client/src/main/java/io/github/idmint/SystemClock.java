package io.github.idmint;

import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Real time. Its tasks have a thread of their own, so that a server which hangs cannot delay them. */
final class SystemClock implements Clock {
    private final ScheduledExecutorService timer = Daemons.pool(1);

    @Override
    public long now() {
        return Portion.now();
    }

    @Override
    public void after(long nanos, Runnable task) {
        timer.schedule(task, nanos, TimeUnit.NANOSECONDS);
    }

    @Override
    public void close() {
        timer.shutdownNow();
    }
}
