package io.github.idmint;

import java.io.IOException;
import java.net.HttpURLConnection;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Chooses among the servers, and keeps to one store. */
final class Servers {
    /** The failed rounds of all servers before a caller is told. */
    static final int PATIENCE = 3;

    private static final long FIRST_BACKOFF_MS = 100;
    private static final long MAX_BACKOFF_MS = 2000;

    final LongAdder requests = new LongAdder();
    final LongAdder failures = new LongAdder();
    final Pauses pauses;

    private final Http http;
    private final AtomicReference<List<Server>> order; // in which to try them
    private final AtomicReference<String> store = new AtomicReference<>(); // of the first IDs
    private final CountDownLatch closed = new CountDownLatch(1);

    private static final class Server {
        final String base;
        volatile String store; // as last seen

        Server(String base) {
            this.base = base;
        }
    }

    Servers(List<String> bases, Http http, Clock clock) {
        this.pauses = new Pauses(clock);
        this.http = http;
        this.order = new AtomicReference<>(bases.stream().map(Server::new).collect(Collectors.toList()));
    }

    /** Makes rounds until one is answered, or patience runs out. */
    <T> T call(Routes.Request request, Function<Reply, T> parse) {
        for (int failed = 1; failed < PATIENCE; failed++) {
            try {
                return round(request, parse);
            } catch (IdmintException.RateLimited e) {
                if (!isWorthWaiting(e)) {
                    throw e;
                }
                await(closed, e.nanos);
            } catch (IdmintException.Unavailable e) {
                await(closed, TimeUnit.MILLISECONDS.toNanos(backOffMs(failed)));
            }
        }
        return round(request, parse);
    }

    boolean isWorthWaiting(IdmintException.RateLimited limit) {
        return limit.nanos <= http.timeout.toNanos();
    }

    /** Tries each server at most once. */
    <T> T round(Routes.Request request, Function<Reply, T> parse) {
        return round(request, parse, reply -> { });
    }

    /** Also shows a listener every answer that names no other store, whatever its status. */
    <T> T round(Routes.Request request, Function<Reply, T> parse, Consumer<Reply> listener) {
        checkOpen();
        long pause = pauses.left(request.subject);
        if (pause > 0) {
            throw new IdmintException.RateLimited(request.subject + " is over its rate limit", pause);
        }
        IdmintException refusal = null;
        IdmintException telling = null;
        List<String> reasons = new ArrayList<>();
        for (Server server : order.get()) {
            checkOpen();
            try {
                T result = ask(server, request, parse, listener);
                move(server, true);
                return result;
            } catch (IdmintException.RateLimited e) {
                pauses.begin(request.subject, e.nanos);
                throw e;
            } catch (IdmintException.Unavailable e) {
                failures.increment();
                move(server, false);
                reasons.add(server.base + ": " + e.getMessage());
                telling = telling == null || weight(e) > weight(telling) ? e : telling;
            } catch (IdmintException e) {
                if (server.store != null && server.store.equals(store.get())) {
                    throw e;
                }
                refusal = refusal == null ? e : refusal; // this server may be of another store, where the biz does not exist
            }
        }
        if (refusal != null) {
            throw refusal;
        }
        String message = "no idmint server is available: " + String.join("; ", reasons);
        if (telling instanceof IdmintException.WrongStore) {
            throw new IdmintException.WrongStore(message);
        }
        throw new IdmintException.Unavailable(telling.code(), message, telling.getCause());
    }

    // A node's own word says more than a network's error.
    private static int weight(IdmintException failure) {
        if (failure instanceof IdmintException.WrongStore) {
            return 2;
        }
        return "unavailable".equals(failure.code()) ? 0 : 1;
    }

    private <T> T ask(Server server, Routes.Request request, Function<Reply, T> parse, Consumer<Reply> listener) {
        requests.increment();
        try {
            Reply reply = http.send(server.base, request);
            if (reply.status != HttpURLConnection.HTTP_OK) {
                admit(server, reply.store(), false);
                listener.accept(reply);
                throw reply.failure();
            }
            T result = parse.apply(reply);
            Reply.require(reply.store() != null || !request.stored, "it names no store");
            admit(server, reply.store(), true);
            listener.accept(reply);
            return result;
        } catch (IOException e) {
            throw new IdmintException.Unavailable(e.toString(), e);
        } catch (IllegalArgumentException e) {
            throw new IdmintException.Unavailable("malformed answer: " + e.getMessage(), e);
        }
    }

    // Notes the store that an answer named, and pins the first one that comes with IDs.
    private void admit(Server server, String named, boolean issued) {
        if (named != null) {
            server.store = named;
        }
        if (named != null && issued) {
            store.compareAndSet(null, named);
        }
        String seen = named != null ? named : server.store;
        String pinned = store.get();
        if (seen != null && pinned != null && !seen.equals(pinned)) {
            throw new IdmintException.WrongStore(String.format("it uses the store %.80s, not %.80s", seen, pinned));
        }
    }

    private void move(Server server, boolean toFront) {
        order.updateAndGet(old -> {
            List<Server> next = new ArrayList<>(old);
            next.remove(server);
            next.add(toFront ? 0 : next.size(), server);
            return next;
        });
    }

    /** The pause after some failed rounds. The jitter keeps clients from returning all at once. */
    static long backOffMs(int failed) {
        long longest = Math.min(FIRST_BACKOFF_MS << Math.min(failed - 1, 10), MAX_BACKOFF_MS);
        return ThreadLocalRandom.current().nextLong(longest / 2, longest);
    }

    /** How long patience lasts, if every server hangs. */
    long patienceNanos() {
        return PATIENCE * (order.get().size() * http.timeout.toNanos() + TimeUnit.MILLISECONDS.toNanos(MAX_BACKOFF_MS));
    }

    /** Reports whether a latch opened in time. */
    static boolean await(CountDownLatch latch, long nanos) {
        try {
            return latch.await(nanos, TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IdmintException.Unavailable("interrupted while waiting for an idmint server", e);
        }
    }

    void checkOpen() {
        if (closed.getCount() == 0) {
            throw new IdmintException.Closed("the idmint client is closed");
        }
    }

    void close() {
        closed.countDown();
    }
}
