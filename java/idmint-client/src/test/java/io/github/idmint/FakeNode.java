package io.github.idmint;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** A server for the answers that a real node does not give. Several may share one counter. */
final class FakeNode implements AutoCloseable {
    final List<String> queries = new CopyOnWriteArrayList<>();
    final List<String> checks = new CopyOnWriteArrayList<>(); // the URIs of HEAD requests
    final Map<String, String> headers = new ConcurrentHashMap<>();
    volatile int status = 200;
    volatile String body; // unless null, every answer
    volatile CountDownLatch gate = new CountDownLatch(0); // answers wait for it

    private final HttpServer server;
    private final AtomicLong top;

    FakeNode(String store, AtomicLong top) throws IOException {
        this.top = top;
        headers.put("Idmint-Store", store);
        System.setProperty("sun.net.httpserver.nodelay", "true");
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", this::answer);
        server.start();
    }

    String url() {
        return "http://127.0.0.1:" + server.getAddress().getPort();
    }

    void refuse(int withStatus, String code) {
        headers.put("Idmint-Code", code);
        status = withStatus;
    }

    private void answer(HttpExchange exchange) throws IOException {
        String query = exchange.getRequestURI().getQuery();
        boolean head = "HEAD".equals(exchange.getRequestMethod());
        if (head) {
            checks.add(exchange.getRequestURI().toString());
        } else {
            queries.add(query);
        }
        Servers.await(gate, TimeUnit.MINUTES.toNanos(5));
        headers.forEach(exchange.getResponseHeaders()::set);
        if (head) {
            exchange.sendResponseHeaders(status, -1);
            exchange.close();
            return;
        }
        long count = Long.parseLong(query.replaceAll(".*count=(\\d+).*", "$1"));
        long last = top.addAndGet(status == 200 && body == null ? count : 0);
        String text = (last - count + 1) + " " + last + " 1\n";
        if (!exchange.getRequestURI().getPath().contains("/range/")) {
            text = LongStream.rangeClosed(last - count + 1, last).mapToObj(id -> id + "\n").collect(Collectors.joining());
        }
        byte[] bytes = (body == null ? text : body).getBytes(StandardCharsets.UTF_8);
        exchange.sendResponseHeaders(status, bytes.length);
        try (OutputStream out = exchange.getResponseBody()) {
            out.write(bytes);
        }
    }

    @Override
    public void close() {
        gate.countDown();
        server.stop(0);
    }
}
