package io.github.idmint;

import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Makes the client's threads. They end when idle, and do not keep the program from ending. */
final class Daemons {
    private Daemons() {
    }

    static ScheduledThreadPoolExecutor pool(int threads) {
        ScheduledThreadPoolExecutor pool = new ScheduledThreadPoolExecutor(threads, Daemons::thread);
        pool.setKeepAliveTime(1, TimeUnit.MINUTES);
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    private static Thread thread(Runnable work) {
        Thread thread = new Thread(work, "idmint");
        thread.setDaemon(true);
        return thread;
    }
}
