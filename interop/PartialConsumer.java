import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Commits each partition up to an offset, then stays in the group and commits no more.
 * Arguments: brokers, group, topic, group protocol, offset.
 */
public final class PartialConsumer {
  public static void main(String[] args) {
    Map<String, Object> config = Map.of(
        "bootstrap.servers", args[0],
        "group.id", args[1],
        "group.protocol", args[3],
        "client.id", "java",
        "auto.offset.reset", "earliest",
        "enable.auto.commit", false);
    long stopAt = Long.parseLong(args[4]);
    try (var consumer = new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      consumer.subscribe(List.of(args[2]));
      while (true) {
        for (var record : consumer.poll(Duration.ofMillis(200))) {
          if (record.offset() + 1 == stopAt) {
            consumer.commitSync(Map.of(new TopicPartition(record.topic(), record.partition()), new OffsetAndMetadata(stopAt)));
          }
        }
      }
    }
  }
}
