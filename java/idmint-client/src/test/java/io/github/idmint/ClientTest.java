package io.github.idmint;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.time.Duration;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ClientTest {
    private final AtomicLong top = new AtomicLong();
    private FakeNode a;
    private FakeNode b;
    private IdmintClient ids;

    @BeforeEach
    void start() throws IOException {
        a = new FakeNode("home", top);
        b = new FakeNode("home", top);
        ids = IdmintClient.builder(a.url(), b.url() + "/").snowflakeAge(Duration.ofMillis(1)).build();
    }

    @AfterEach
    void stop() {
        ids.close();
        a.close();
        b.close();
    }

    @Test
    void concurrentCallersGetEachNumberOnce() throws Exception {
        Sequence order = ids.biz("order");
        ExecutorService threads = Executors.newFixedThreadPool(8);
        List<Callable<long[]>> callers = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            callers.add(() -> LongStream.generate(order::next).limit(50_000).toArray());
            callers.add(() -> LongStream.generate(() -> ids.next("order")).limit(50_000).toArray());
        }
        LongStream all = LongStream.empty();
        for (Future<long[]> drawn : threads.invokeAll(callers)) {
            all = LongStream.concat(all, Arrays.stream(drawn.get()));
        }
        threads.shutdown();
        assertArrayEquals(LongStream.rangeClosed(1, 400_000).toArray(), all.sorted().toArray());
        assertEquals(400_000, ids.stats().issued());
    }

    @Test
    void theClientStaysWithTheServerThatWorks() {
        a.refuse(503, "not_ready");
        assertEquals("1", ids.biz("order").fetch());
        assertEquals("2", ids.biz("order").fetch());
        assertEquals(1, a.queries.size());
    }

    @Test
    void heldNumbersOutlastTheServers() {
        assertEquals(1, ids.next("order"));
        a.refuse(503, "store_unavailable");
        b.close();
        for (long want = 2; want <= 100; want++) {
            assertEquals(want, ids.next("order"));
        }
        assertEquals("store_unavailable", assertThrows(IdmintException.Unavailable.class, () -> ids.next("order")).code());
        assertEquals(1, ids.stats().dry());
        a.status = 200;
        assertEquals(101, ids.next("order"));
    }

    @Test
    void anotherStoreIsRefused() {
        b.headers.put("Idmint-Store", "abroad");
        ids.biz("order").fetch();
        a.close();
        assertThrows(IdmintException.WrongStore.class, () -> ids.next("order"));
    }

    @Test
    void aRefusalByAServerOfUnknownStoreIsNotTheLastWord() {
        a.headers.remove("Idmint-Store");
        a.refuse(404, "unknown_biz");
        assertEquals(1, ids.next("order"));
    }

    @Test
    void malformedAnswersAreDiscarded() {
        for (String body : new String[] {
            "1 99 1\n", "1 101 1\n", "1 100 0\n", "100 1 -1\n", "1 200 2\n", "1 100 1", "1 100\n", "1 9223372036854775807 1\n",
            "9223372036854775709 9223372036854775808 1\n", "{\"ranges\":[]}", "\n",
        }) {
            assertThrows(IllegalArgumentException.class, () -> new Reply(200, name -> null, body).ranges(100), body);
        }
        a.body = "1\n2";
        assertEquals(Arrays.asList("1", "2"), ids.biz("order").batch(2));
        assertEquals(1, b.queries.size());
    }

    @Test
    void aRangeThatHasAgedGivesWayToANewerOneUnlessNoneCanBeHad() {
        a.headers.put("Idmint-Life-Ms", "0");
        long first = ids.next("order");
        long second = ids.next("order");
        assertTrue(second > first + 1, second + " is of the same range as " + first);
        a.refuse(503, "not_ready");
        b.close();
        assertTrue(ids.next("order") > second);
    }

    @Test
    void aSnowflakeIsNeverOlderThanItsAge() throws InterruptedException {
        ids.nextSnowflake();
        a.refuse(503, "no_worker");
        b.close();
        Thread.sleep(5); // the age passes
        assertThrows(IdmintException.Unavailable.class, ids::nextSnowflake);
    }

    @Test
    void aFetchTakesAThousandthOfTheRoom() {
        a.headers.put("Idmint-Room", "500000");
        LongStream.generate(() -> ids.next("order")).limit(20_000).sum();
        assertTrue(top.get() <= 21_000, "it took " + top);
    }

    @Test
    void bizsWithTheSameHashKeepTheirOwnNumbers() {
        assertEquals("Aa".hashCode(), "BB".hashCode());
        for (long want = 1; want <= 5; want++) {
            assertEquals(want, ids.next("Aa"));
            assertEquals(100 + want, ids.next("BB"));
        }
    }

    @Test
    void issueSendsItsKeySeriesAndDate() {
        assertEquals("1", ids.issue("invoice", "order 7"));
        assertEquals("2", ids.series("invoice", "a").issue("k", LocalDate.of(2026, 1, 31)));
        assertEquals(Arrays.asList("format=text&count=1&key=order 7", "format=text&count=1&series=a&key=k&date=2026-01-31"), a.queries);
        assertThrows(IdmintException.Invalid.class, () -> ids.issue("invoice", ""));
        assertThrows(IdmintException.Invalid.class, () -> ids.issue("invoice", null));
    }

    @Test
    void closeEndsEveryCall() {
        Sequence order = ids.series("order", "上海 1");
        order.next();
        assertEquals("format=text&count=100&series=上海 1", a.queries.get(0));
        ids.close();
        ids.close();
        assertThrows(IdmintException.Closed.class, order::next);
        assertThrows(IdmintException.Closed.class, order::fetch);
    }

    @Test
    void wrongArgumentsAreRefusedWithoutAServer() {
        for (String url : new String[] {"id-1:8080", "ftp://a", "http://user:secret@a", "http://a?x", "http://a b", ""}) {
            assertFalse(assertThrows(IllegalArgumentException.class, () -> IdmintClient.builder(url)).getMessage().contains("secret"));
        }
        assertThrows(IllegalArgumentException.class, () -> IdmintClient.builder(a.url()).token("a\r\nb"));
        assertThrows(IdmintException.Invalid.class, () -> ids.next("../admin"));
        assertThrows(IdmintException.Invalid.class, () -> ids.snowflakes(0));
        assertEquals(0, a.queries.size());
    }
}
