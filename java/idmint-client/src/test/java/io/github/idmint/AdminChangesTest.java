package io.github.idmint;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Rule V11: a client drops the ranges that a change has outdated, and all of them before a checkpoint. */
@Timeout(60)
class AdminChangesTest {
    private final AtomicLong top = new AtomicLong();
    private final ManualClock clock = new ManualClock();
    private FakeNode node;
    private IdmintClient ids;

    @BeforeEach
    void start() throws IOException {
        node = new FakeNode("home", top);
        node.headers.put("Idmint-Epoch", "1");
        ids = IdmintClient.builder(node.url()).timeout(Duration.ofMinutes(5)).build(clock);
        assertEquals(1, ids.next("order"));
    }

    @AfterEach
    void stop() {
        ids.close();
        node.close();
    }

    private void lift() {
        top.set(5000);
        node.headers.put("Idmint-Epoch", "2");
    }

    private static void await(BooleanSupplier condition) throws InterruptedException {
        while (!condition.getAsBoolean()) {
            Thread.sleep(1);
        }
    }

    @Test
    void rangesThatAreStillGoodAreKept() {
        clock.pass(4);
        assertEquals(2, ids.next("order"));
        assertEquals(0, node.checks.size());
        clock.pass(6);
        assertEquals(3, ids.next("order"));
        assertEquals(Collections.singletonList("/segment/range/order?format=text&count=1"), node.checks);
    }

    @Test
    void aBizInUseIsCheckedInTheBackground() throws InterruptedException {
        lift();
        node.gate = new CountDownLatch(1);
        clock.pass(5);
        assertEquals(2, ids.next("order"));
        node.gate.countDown();
        await(() -> ids.stats().held() == 0);
        assertEquals(5001, ids.next("order"));
    }

    @Test
    void theFirstCallAfterAPauseAsksFirst() {
        Sequence shop = ids.series("invoice", "a");
        shop.next();
        lift();
        clock.pass(10);
        assertEquals(5001, shop.next());
        assertEquals(5101, ids.next("order"));
        assertEquals("/segment/range/invoice?format=text&count=1&series=a", node.checks.get(0));
    }

    @ParameterizedTest
    @CsvSource({"409,halted", "404,unknown_biz", "401,unauthorized", "400,invalid"})
    void aRefusalDropsTheRanges(int status, String code) {
        node.refuse(status, code);
        clock.pass(10);
        assertEquals(code, assertThrows(IdmintException.class, () -> ids.next("order")).code());
        node.status = 200;
        assertEquals(101, ids.next("order"));
    }

    @ParameterizedTest
    @CsvSource({"409,exhausted,home,1", "503,not_ready,home,1", "429,rate_limited,home,1", "409,halted,abroad,2"})
    void otherAnswersLeaveTheRanges(int status, String code, String store, String epoch) {
        node.refuse(status, code);
        node.headers.put("Idmint-Store", store);
        node.headers.put("Idmint-Epoch", epoch);
        clock.pass(10);
        assertEquals(2, ids.next("order"));
        assertEquals(1, node.checks.size());
    }

    @Test
    void aNodeThatHangsDelaysOneCall() {
        node.gate = new CountDownLatch(1);
        clock.pass(10);
        long waits = ids.stats().waits();
        for (long want = 2; want <= 50; want++) {
            assertEquals(want, ids.next("order"));
        }
        assertEquals(waits + 1, ids.stats().waits());
    }

    @Test
    void theAnswerToAFetchDropsOutdatedRanges() throws InterruptedException {
        lift();
        drawUntilAFetchBegins();
        await(() -> ids.stats().held() >= 100);
        assertEquals(5001, ids.next("order"));
    }

    @Test
    void aLowerCeilingIsSeenInARefusedFetch() throws InterruptedException {
        node.headers.put("Idmint-Epoch", "2");
        node.refuse(409, "exhausted");
        drawUntilAFetchBegins();
        await(() -> ids.stats().held() == 0);
        assertThrows(IdmintException.Exhausted.class, () -> ids.next("order"));
    }

    // The second portion begins with the eleventh number.
    private void drawUntilAFetchBegins() {
        for (long want = 2; want <= 11; want++) {
            assertEquals(want, ids.next("order"));
        }
    }

    @Test
    void aSuspendedClientHoldsNothing() {
        Sequence shop = ids.series("invoice", "a");
        shop.next();
        ids.suspend();
        assertEquals(201, ids.next("order"));
        assertEquals(202, shop.next());
        assertEquals(203, ids.nextSnowflake());
        assertEquals(0, ids.stats().held());
        ids.resume();
        assertEquals(204, ids.next("order"));
        assertEquals(99, ids.stats().held());
    }

    @Test
    void aFetchFromBeforeASuspensionIsDiscarded() throws InterruptedException {
        node.gate = new CountDownLatch(1);
        drawUntilAFetchBegins();
        await(() -> node.queries.size() == 2);
        ids.suspend();
        ids.resume();
        node.gate.countDown();
        assertTrue(ids.next("order") > 200);
        assertEquals(99, ids.stats().held());
    }
}
