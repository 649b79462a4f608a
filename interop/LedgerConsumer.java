import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.zip.CRC32;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * A consumer with Java's default assignors and auto-commit, which notes each record in a ledger
 * of internal/chaos and leaves its group on SIGTERM.
 * Arguments: brokers, group, topic, ledger file, member number.
 */
public final class LedgerConsumer {
  public static void main(String[] args) throws IOException {
    int member = Integer.parseInt(args[4]);
    Map<String, Object> config = Map.of(
        "bootstrap.servers", args[0],
        "group.id", args[1],
        "client.id", "member-" + member,
        "auto.offset.reset", "earliest",
        "heartbeat.interval.ms", 300,
        "auto.commit.interval.ms", 500);
    var stopping = new CompletableFuture<Void>();
    var exitCode = new CompletableFuture<Integer>();
    Runtime.getRuntime().addShutdownHook(new Thread(() -> {
      stopping.complete(null);
      Runtime.getRuntime().halt(exitCode.join());
    }));
    try (var ledger = new FileOutputStream(args[3], true);
        var consumer = new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      consumer.subscribe(List.of(args[2]));
      while (!stopping.isDone()) {
        for (var record : consumer.poll(Duration.ofMillis(200))) {
          ledger.write(entry('S', member, record));
          ledger.write(entry('D', member, record));
        }
      }
    } catch (IOException | RuntimeException e) {
      exitCode.complete(1);
      throw e;
    } finally {
      exitCode.complete(0);
    }
  }

  private static byte[] entry(char event, int member, ConsumerRecord<byte[], byte[]> record) {
    var checksum = new CRC32();
    checksum.update(record.key());
    checksum.update(record.value());
    return ByteBuffer.allocate(32)
        .putInt(event).putInt(member).putInt(record.partition()).putInt((int) checksum.getValue())
        .putLong(record.offset()).putLong(System.currentTimeMillis())
        .array();
  }
}
