import java.util.Map;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.errors.LogAndContinueExceptionHandler;
import org.apache.kafka.streams.kstream.Consumed;

/**
 * A Streams application that prints four-byte integers, and dead-letters any other value.
 * Arguments: brokers, application id, topic, dead-letter topic, state directory.
 */
public final class FailingStreams {
  public static void main(String[] args) throws InterruptedException {
    var builder = new StreamsBuilder();
    builder.stream(args[2], Consumed.with(Serdes.String(), Serdes.Integer()))
        .foreach((key, value) -> System.out.println("counted " + key + " " + value));
    var config = new StreamsConfig(Map.of(
        "bootstrap.servers", args[0],
        "application.id", args[1],
        "errors.dead.letter.queue.topic.name", args[3],
        "deserialization.exception.handler", LogAndContinueExceptionHandler.class,
        "state.dir", args[4],
        "commit.interval.ms", 100));
    try (var streams = new KafkaStreams(builder.build(), config)) {
      streams.start();
      new CountDownLatch(1).await();
    }
  }
}
