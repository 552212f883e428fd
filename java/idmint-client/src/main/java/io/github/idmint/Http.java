package io.github.idmint;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLSocketFactory;

/** Makes one request to one server. It follows no redirect, which could take the token elsewhere. */
final class Http {
    private static final int SPARE_BYTES = 16 << 10; // for an error

    final Duration timeout;
    private final SSLSocketFactory tls;

    Http(Duration timeout, SSLSocketFactory tls) {
        this.timeout = timeout;
        this.tls = tls;
    }

    Reply send(String base, Routes.Request request) throws IOException {
        long deadline = System.nanoTime() + timeout.toNanos();
        HttpURLConnection connection = (HttpURLConnection) URI.create(base + request.path).toURL().openConnection();
        if (tls != null && connection instanceof HttpsURLConnection) {
            ((HttpsURLConnection) connection).setSSLSocketFactory(tls);
        }
        connection.setRequestMethod(request.method);
        connection.setInstanceFollowRedirects(false);
        connection.setUseCaches(false); // an answer that is used twice repeats its IDs
        connection.setConnectTimeout((int) timeout.toMillis());
        connection.setReadTimeout((int) timeout.toMillis());
        if (!request.token.isEmpty()) {
            connection.setRequestProperty("Authorization", "Bearer " + request.token);
        }
        int status = connection.getResponseCode();
        // Reading to the end, and closing, keeps the connection for the next request.
        try (InputStream body = status < HttpURLConnection.HTTP_BAD_REQUEST ? connection.getInputStream() : connection.getErrorStream()) {
            return new Reply(status, connection::getHeaderField, body == null ? "" : read(body, request.limit + SPARE_BYTES, deadline));
        }
    }

    private static String read(InputStream body, long limit, long deadline) throws IOException {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        byte[] chunk = new byte[4096];
        for (int n = body.read(chunk); n >= 0; n = body.read(chunk)) {
            all.write(chunk, 0, n);
            if (all.size() > limit || System.nanoTime() - deadline > 0) {
                throw new IOException("the answer is too long, or too slow");
            }
        }
        return new String(all.toByteArray(), StandardCharsets.UTF_8);
    }
}
