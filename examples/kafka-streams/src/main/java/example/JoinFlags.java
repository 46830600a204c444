package example;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.util.Comparator;
import java.util.Properties;
import java.util.function.BinaryOperator;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.processor.api.ContextualFixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.slf4j.LoggerFactory;

/**
 * Joins deadpan's flags to posts that already carry an id and a polarity, and corrects that polarity.
 *
 * <p>Both sides are tables of each id's latest version. A windowed join would silently drop part of any backlog that
 * is longer than its grace, because partitions are not read at the same pace.
 */
public final class JoinFlags {
    private static final ObjectMapper JSON = new ObjectMapper();

    // A flag has its post's timestamp and offset, so both sides agree on the latest. A tie goes to the last to arrive.
    private static final BinaryOperator<String> LATEST = BinaryOperator.maxBy(Comparator.comparing(
            JoinFlags::parse,
            Comparator.<JsonNode>comparingLong(version -> version.get("time").asLong())
                    .thenComparingLong(version -> version.get("offset").asLong())));

    public static void main(String[] args) {
        if (args.length != 4) {
            System.err.println("usage: JoinFlags BROKERS POSTS FLAGS OUTPUT");
            System.exit(2);
        }
        String brokers = args[0], postsTopic = args[1], flagsTopic = args[2], output = args[3];

        StreamsBuilder builder = new StreamsBuilder();
        KTable<String, String> posts = builder.<String, String>stream(postsTopic)
                .processValues(PostVersion::new)
                .groupBy((key, post) -> parse(post).get("id").asText())
                .reduce((held, arrived) -> LATEST.apply(arrived, held));
        // Flags are already keyed by post id. Feeds that share a flags topic may use the same ids.
        KTable<String, String> flags = builder.<String, String>stream(flagsTopic)
                .filter((id, flag) -> parse(flag).at("/source/topic").asText().equals(postsTopic))
                .processValues(FlagVersion::new)
                .groupByKey()
                .reduce((held, arrived) -> LATEST.apply(arrived, held));
        posts.join(flags, (post, flag) -> correct(parse(post), parse(flag))).toStream().to(output);

        Properties settings = new Properties();
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, "correct-polarity-" + output);
        settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, brokers);
        settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        settings.put(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, 1000); // A table holds its results back for this long.
        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
        streams.start();
    }

    /** What the table keeps of a post, which is none of its text. */
    private static final class PostVersion extends ContextualFixedKeyProcessor<String, String, String> {
        @Override
        public void process(FixedKeyRecord<String, String> record) {
            JsonNode post = parse(record.value());
            var source = context().recordMetadata().orElseThrow();
            if (post.hasNonNull("id") && post.path("polarity").isNumber()) {
                context().forward(record.withValue(JSON.createObjectNode()
                        .put("time", record.timestamp())
                        .put("offset", source.offset())
                        .put("id", post.get("id").asText())
                        .put("polarity", post.get("polarity").asDouble())
                        .toString()));
            } else if (record.value() != null) {
                LoggerFactory.getLogger(JoinFlags.class).warn(
                        "no result for partition {}, offset {}: it needs an id and a polarity",
                        source.partition(), source.offset());
            }
        }
    }

    private static final class FlagVersion extends ContextualFixedKeyProcessor<String, String, String> {
        @Override
        public void process(FixedKeyRecord<String, String> record) {
            JsonNode flag = parse(record.value());
            context().forward(record.withValue(JSON.createObjectNode()
                    .put("time", record.timestamp())
                    .put("offset", flag.at("/source/offset").asLong())
                    .put("weight", flag.get("weight").asDouble())
                    .toString()));
        }
    }

    private static String correct(JsonNode post, JsonNode flag) {
        double literal = post.get("polarity").asDouble();
        return JSON.createObjectNode()
                .put("id", post.get("id").asText())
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
