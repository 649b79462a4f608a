import java.util.Map;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;

/**
 * A Streams application, on the streams group protocol, that hangs on a record whose value is "hang".
 * Arguments: brokers, application id, topic, state directory.
 */
public final class PausingStreams {
  public static void main(String[] args) throws InterruptedException {
    var forever = new CountDownLatch(1);
    var builder = new StreamsBuilder();
    builder.stream(args[2], Consumed.with(Serdes.String(), Serdes.String())).foreach((key, value) -> {
      if ("hang".equals(value)) {
        try {
          forever.await();
        } catch (InterruptedException e) {
          throw new IllegalStateException(e);
        }
      }
    });
    var config = new StreamsConfig(Map.of(
        "bootstrap.servers", args[0],
        "application.id", args[1],
        "state.dir", args[3],
        "group.protocol", "streams",
        "commit.interval.ms", 100));
    try (var streams = new KafkaStreams(builder.build(), config)) {
      streams.start();
      forever.await();
    }
  }
}
