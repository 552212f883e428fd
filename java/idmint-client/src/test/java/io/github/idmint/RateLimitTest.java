package io.github.idmint;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class RateLimitTest {
    private final AtomicLong top = new AtomicLong();
    private final ManualClock clock = new ManualClock();
    private FakeNode node;
    private FakeNode spare;
    private IdmintClient ids;

    @BeforeEach
    void start() throws IOException {
        node = new FakeNode("home", top);
        spare = new FakeNode("home", top);
        ids = IdmintClient.builder(node.url(), spare.url()).build(clock);
        node.refuse(429, "rate_limited");
    }

    @AfterEach
    void stop() {
        ids.close();
        node.close();
        spare.close();
    }

    private String counts() {
        return node.queries.stream().map(query -> query.replaceAll(".*count=", "")).collect(Collectors.joining(" "));
    }

    @Test
    void aShortLimitIsWaitedOutForThreeRoundsOfHalfTheSize() {
        node.headers.put("Retry-After", "0");
        assertThrows(IdmintException.RateLimited.class, () -> ids.next("order"));
        assertThrows(IdmintException.RateLimited.class, () -> ids.biz("order").batch(7));
        assertEquals("100 50 25 7 7 7", counts());
        assertEquals(0, spare.queries.size());
    }

    @Test
    void noServerIsAskedForTheBizUntilALongLimitHasPassed() {
        node.headers.put("Retry-After", "60");
        assertEquals(Duration.ofSeconds(60), assertThrows(IdmintException.RateLimited.class, () -> ids.next("order")).retryAfter());
        node.status = 200;
        clock.pass(50);
        assertEquals(Duration.ofSeconds(10), assertThrows(IdmintException.RateLimited.class, () -> ids.next("order")).retryAfter());
        assertThrows(IdmintException.RateLimited.class, () -> ids.series("order", "a").fetch());
        assertEquals("1", ids.biz("other").fetch());
        clock.pass(10);
        assertEquals(2, ids.next("order"));
        assertEquals("100 1 50", counts());
    }

    @Test
    void fetchesGrowAgainOnceTheyAreNotRefused() {
        Pace pace = new Pace(Duration.ofMinutes(10).toNanos(), 0);
        pace.slowDown(50);
        pace.speedUp();
        assertEquals(25, pace.size());
        pace.speedUp();
        assertEquals(50, pace.size());
    }
}
