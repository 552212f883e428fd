package io.github.idmint;

/** The time by which a client checks its ranges and keeps to a Retry-After. Both methods count in nanoseconds. */
interface Clock {
    long now();

    /** Runs a short task later. */
    void after(long nanos, Runnable task);

    /** Cancels the tasks that have not run. */
    void close();
}
