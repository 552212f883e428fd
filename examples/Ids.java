import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Prints one ID of a biz, then a batch of three.
 *
 * <p>Usage: java Ids.java [URL [BIZ]]. IDMINT_URL is the default URL, and IDMINT_TOKEN the biz's caller token.
 */
public final class Ids {
    private static final int TRIES = 5;
    private static final Pattern DETAIL = Pattern.compile("\"detail\":\"((?:[^\"\\\\]|\\\\.)*+)\"");
    private static final HttpClient HTTP = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    /** Returns count IDs. Those of a plain biz fit Long.parseLong. The text format needs no JSON library. */
    static List<String> fetch(String url, String biz, int count) throws IOException, InterruptedException {
        String route = url.replaceFirst("/$", "") + "/segment/get/" + URLEncoder.encode(biz, StandardCharsets.UTF_8);
        HttpRequest.Builder request =
                HttpRequest.newBuilder(URI.create(route + "?format=text&count=" + count)).timeout(Duration.ofSeconds(5));
        String token = System.getenv().getOrDefault("IDMINT_TOKEN", "");
        if (!token.isEmpty()) {
            request.header("Authorization", "Bearer " + token);
        }
        for (int tries = 1; ; tries++) {
            HttpResponse<String> response = HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
            if (response.statusCode() == 200) {
                return List.of(response.body().split("\n"));
            }
            if (response.statusCode() != 503 || tries == TRIES) {
                Matcher detail = DETAIL.matcher(response.body());
                throw new IOException(detail.find() ? detail.group(1).replace("\\\"", "\"") : "HTTP " + response.statusCode());
            }
            Thread.sleep(1000); // 503 means that a later try may succeed
        }
    }

    public static void main(String[] args) throws InterruptedException {
        String url = args.length > 0 ? args[0] : System.getenv().getOrDefault("IDMINT_URL", "http://127.0.0.1:8080");
        String biz = args.length > 1 ? args[1] : "demo";
        try {
            System.out.println(fetch(url, biz, 1).get(0));
            fetch(url, biz, 3).forEach(System.out::println);
        } catch (IOException e) {
            System.err.println("idmint: " + (e.getMessage() != null ? e.getMessage() : e));
            System.exit(1);
        }
    }
}
