import io.github.idmint.IdmintClient;
import io.github.idmint.IdmintException;
import io.github.idmint.Sequence;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.StringJoiner;

/**
 * Lets the scenarios that all clients share drive this one: {@code java Driver SERVERS [TOKEN]}. It answers each line of its input
 * with one line, which has the IDs, and after a failure {@code error KIND}.
 */
public final class Driver {
    private Driver() {
    }

    public static void main(String[] args) throws IOException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        PrintStream output = new PrintStream(System.out, true, "UTF-8");
        String token = args.length > 1 ? args[1] : "";
        try (IdmintClient client = IdmintClient.builder(args[0].split(",")).token(token).build()) {
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                output.println(answer(client, line.trim().split("\\s+")));
            }
        }
    }

    private static String answer(IdmintClient client, String[] words) {
        StringJoiner answer = new StringJoiner(" ");
        try {
            run(client, words, answer);
        } catch (IdmintException e) {
            answer.add("error").add(kindOf(e));
        }
        return answer.toString();
    }

    private static void run(IdmintClient client, String[] words, StringJoiner answer) {
        switch (words[0]) {
            case "next":
                Sequence series = words.length > 3 ? client.series(words[1], words[3]) : null;
                for (int left = Integer.parseInt(words[2]); left > 0; left--) {
                    answer.add(Long.toString(series == null ? client.next(words[1]) : series.next()));
                }
                break;
            case "batch":
                Sequence source = words.length > 3 ? client.series(words[1], words[3]) : client.biz(words[1]);
                source.batch(Integer.parseInt(words[2])).forEach(answer::add);
                break;
            case "snowflakes":
                for (long id : client.snowflakes(Integer.parseInt(words[1]))) {
                    answer.add(Long.toString(id));
                }
                break;
            case "issue":
                answer.add(client.issue(words[1], words[2]));
                break;
            case "fork":
                answer.add("unsupported");
                break;
            default:
                throw new IllegalArgumentException("there is no command " + words[0]);
        }
    }

    private static String kindOf(IdmintException failure) {
        return failure.code().matches("invalid|unauthorized|unknown_biz|exhausted|halted|rate_limited") ? failure.code() : "unavailable";
    }
}
