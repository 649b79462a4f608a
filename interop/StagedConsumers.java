import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Hosts the Java consumers of internal/staging, one thread each. It reads commands from standard
 * input, which internal/staging/members_test.go describes.
 */
public final class StagedConsumers {
  public static void main(String[] args) throws IOException {
    var members = new HashMap<String, Member>();
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      String[] words = line.split(" ");
      switch (words[0]) {
        case "start" -> {
          var member = new Member(List.of(words).subList(2, words.length));
          members.put(words[1], member);
          new Thread(member, words[1]).start();
        }
        case "cost" -> members.get(words[1]).costSeconds = Double.parseDouble(words[2]);
        case "stop" -> members.get(words[1]).stopping.countDown();
        default -> throw new IllegalArgumentException(line);
      }
    }
  }

  private static final class Member implements Runnable, ConsumerRebalanceListener {
    final CountDownLatch stopping = new CountDownLatch(1);
    volatile double costSeconds;

    private final Map<String, Object> config = new HashMap<>();
    private final Map<String, String> options = new HashMap<>();
    private KafkaProducer<String, String> deadLetters;
    private long busyUntil = System.nanoTime();

    Member(List<String> settings) {
      for (String setting : settings) {
        String[] pair = setting.split("=", 2);
        if (pair[0].contains(".")) {
          config.put(pair[0], pair[1]);
        } else {
          options.put(pair[0], pair[1]);
        }
      }
      costSeconds = Double.parseDouble(options.get("cost"));
    }

    @Override
    public void run() {
      try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
        consumer.subscribe(List.of(options.get("topics").split(",")), this);
        while (stopping.getCount() > 0) {
          var done = handleBatch(consumer);
          if (!done.isEmpty() && "false".equals(config.get("enable.auto.commit"))) {
            try {
              consumer.commitSync(done);
            } catch (CommitFailedException | RebalanceInProgressException e) {
              // The group has moved on without this member. The next poll joins it again.
            }
          }
        }
      } finally {
        if (deadLetters != null) {
          deadLetters.close();
        }
      }
    }

    private Map<TopicPartition, OffsetAndMetadata> handleBatch(KafkaConsumer<String, String> consumer) {
      var done = new HashMap<TopicPartition, OffsetAndMetadata>();
      var records = consumer.poll(Duration.ofSeconds(1));
      for (var partition : records.partitions()) {
        for (var record : records.records(partition)) {
          if (record.value().equals("poison")) {
            consumer.seek(partition, record.offset());
            consumer.pause(List.of(partition));
            break;
          }
          handle(record);
          done.put(partition, new OffsetAndMetadata(record.offset() + 1));
        }
      }
      return done;
    }

    private void handle(ConsumerRecord<String, String> record) {
      switch (record.value()) {
        case "hang" -> waitUnlessStopped(3600);
        case "invalid" -> deadLetter(record);
        default -> work();
      }
    }

    // A sleep that overruns is made up for, so that a busy machine does not change the member's pace.
    private void work() {
      long now = System.nanoTime();
      long cost = (long) (costSeconds * 1e9 * ThreadLocalRandom.current().nextDouble(0.5, 1.5));
      busyUntil = Math.max(busyUntil, now - 100_000_000) + cost;
      try {
        TimeUnit.NANOSECONDS.sleep(busyUntil - now);
      } catch (InterruptedException e) {
        throw new IllegalStateException(e);
      }
    }

    // The headers are those of Spring Kafka's DeadLetterPublishingRecoverer.
    private void deadLetter(ConsumerRecord<String, String> record) {
      if (deadLetters == null) {
        Map<String, Object> brokers = Map.of("bootstrap.servers", config.get("bootstrap.servers"));
        deadLetters = new KafkaProducer<>(brokers, new StringSerializer(), new StringSerializer());
      }
      var letter = new ProducerRecord<>(options.get("dlt"), record.key(), record.value());
      Map.of(
          "original-topic", record.topic(),
          "original-consumer-group", config.get("group.id").toString(),
          "exception-fqcn", "org.springframework.kafka.listener.ListenerExecutionFailedException",
          "exception-cause-fqcn", "java.lang.IllegalArgumentException",
          "exception-message", "order " + record.offset() + " has no address")
          .forEach((name, value) -> letter.headers().add("kafka_dlt-" + name, value.getBytes(StandardCharsets.UTF_8)));
      letter.headers()
          .add("kafka_dlt-original-partition", ByteBuffer.allocate(4).putInt(record.partition()).array())
          .add("kafka_dlt-original-offset", ByteBuffer.allocate(8).putLong(record.offset()).array());
      deadLetters.send(letter);
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
      if (!partitions.isEmpty()) {
        waitUnlessStopped(Double.parseDouble(options.get("warmup")));
      }
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {}

    private void waitUnlessStopped(double seconds) {
      try {
        stopping.await((long) (seconds * 1000), TimeUnit.MILLISECONDS);
      } catch (InterruptedException e) {
        throw new IllegalStateException(e);
      }
    }
  }
}
