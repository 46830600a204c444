package example;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.time.Duration;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;

/** Joins deadpan's flags to posts that already carry an id and a polarity, and corrects that polarity. */
public final class JoinFlags {
    private static final ObjectMapper JSON = new ObjectMapper();

    // A flag has its post's timestamp however late it is written, so the window can be tiny.
    // The grace is how far the flags may fall behind the posts and still be joined.
    private static final JoinWindows WINDOW =
            JoinWindows.ofTimeDifferenceAndGrace(Duration.ofSeconds(1), Duration.ofHours(24));

    public static void main(String[] args) {
        if (args.length != 4) {
            System.err.println("usage: JoinFlags BROKERS POSTS FLAGS OUTPUT");
            System.exit(2);
        }
        String brokers = args[0], postsTopic = args[1], flagsTopic = args[2], output = args[3];

        StreamsBuilder builder = new StreamsBuilder();
        KStream<String, String> posts = builder.<String, String>stream(postsTopic)
                .filter((key, post) -> parse(post).hasNonNull("id") && parse(post).path("polarity").isNumber())
                .selectKey((key, post) -> parse(post).get("id").asText());
        // Flags are already keyed by post id. Feeds that share a flags topic may use the same ids.
        KStream<String, String> flags = builder.<String, String>stream(flagsTopic)
                .filter((id, flag) -> parse(flag).at("/source/topic").asText().equals(postsTopic));
        posts.join(flags, (post, flag) -> correct(parse(post), parse(flag)), WINDOW).to(output);

        Properties settings = new Properties();
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, "join-flags-" + output);
        settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, brokers);
        settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
        streams.start();
    }

    private static String correct(JsonNode post, JsonNode flag) {
        double literal = post.get("polarity").asDouble();
        return JSON.createObjectNode()
                .put("id", flag.get("id").asText())
                .put("literal", literal)
                .put("polarity", literal > 0 ? literal * flag.get("weight").asDouble() : literal)
                .toString();
    }

    /** Tombstones and records that are not JSON have no flag to join, so they read as empty. */
    private static JsonNode parse(String value) {
        try {
            return value == null ? MissingNode.getInstance() : JSON.readTree(value);
        } catch (JsonProcessingException notJson) {
            return MissingNode.getInstance();
        }
    }
}
