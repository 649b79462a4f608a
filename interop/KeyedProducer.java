import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Sends a record for each key, with the default partitioner. Arguments: brokers, topic, keys. */
public final class KeyedProducer {
  public static void main(String[] args) {
    try (var producer = new KafkaProducer<>(Map.of("bootstrap.servers", args[0]), new StringSerializer(), new StringSerializer())) {
      for (int i = 2; i < args.length; i++) {
        producer.send(new ProducerRecord<>(args[1], args[i], "value"));
      }
    }
  }
}
