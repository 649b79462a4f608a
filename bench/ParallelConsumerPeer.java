import io.confluent.parallelconsumer.ParallelConsumerOptions;
import io.confluent.parallelconsumer.ParallelStreamProcessor;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.StringDeserializer;

/**
 * Confluent's Parallel Consumer, ordered by key, with the handler of handler_test.go.
 * Arguments: brokers, group, topic, key space, keys in use, work in ms, concurrency, warm-up records.
 */
public final class ParallelConsumerPeer {
  /** The default buffer, which sizes itself, and one as large as Keepup's. Which is faster depends on the keys. */
  private static final int OWN_BUFFER = 0;
  private static final int LARGE_BUFFER = 100_000;

  private record Job(String brokers, String group, String topic, int keySpace, int keys, int workMillis, int concurrency, int warmUp) {
    Job withEmptyHandler() {
      return new Job(brokers, group, topic, keySpace, keys, 0, 0, warmUp);
    }
  }

  private static int passes;

  public static void main(String[] args) throws InterruptedException {
    int[] numbers = Arrays.stream(args).skip(3).mapToInt(Integer::parseInt).toArray();
    var job = new Job(args[0], args[1], args[2], numbers[0], numbers[1], numbers[2], numbers[3], numbers[4]);
    var best = job.warmUp() > 0 ? consume(job, OWN_BUFFER, Long.MAX_VALUE) : fastestOnceWarm(job);
    System.out.printf("{\"Calls\": %d, \"Elapsed\": %d, \"Latencies\": %s}%n", Arrays.stream(best.next).sum(), best.elapsed, best.latencies);
    System.exit(0);
  }

  private static Handler fastestOnceWarm(Job job) throws InterruptedException {
    // A thousand busy threads starve the compiler, so it first gets a pass with few.
    consume(job.withEmptyHandler(), OWN_BUFFER, 10);
    consume(job, OWN_BUFFER, 3);
    var large = consume(job, LARGE_BUFFER, Long.MAX_VALUE);
    var own = consume(job, OWN_BUFFER, TimeUnit.NANOSECONDS.toSeconds(large.elapsed) + 2);
    return own.elapsed < large.elapsed ? own : large;
  }

  /** Reads the topic in a new group, until its end or the time limit. */
  private static Handler consume(Job job, int buffer, long limitSeconds) throws InterruptedException {
    System.gc();
    var handler = new Handler(job);
    var consumer = start(job, job.group() + "-" + passes++, buffer, handler);
    if (handler.keysLeft.await(limitSeconds, TimeUnit.SECONDS)) {
      handler.elapsed = System.nanoTime() - handler.started.get();
    }
    handler.abandoned = true;
    consumer.closeDontDrainFirst();
    return handler;
  }

  private static ParallelStreamProcessor<String, byte[]> start(Job job, String group, int buffer, Handler handler) {
    Map<String, Object> config = Map.of(
        "bootstrap.servers", job.brokers(),
        "group.id", group,
        "auto.offset.reset", "earliest",
        "isolation.level", "read_committed",
        "enable.auto.commit", false);
    var options = ParallelConsumerOptions.<String, byte[]>builder()
        .consumer(new KafkaConsumer<>(config, new StringDeserializer(), new ByteArrayDeserializer()))
        .ordering(ParallelConsumerOptions.ProcessingOrder.KEY)
        .commitMode(ParallelConsumerOptions.CommitMode.PERIODIC_CONSUMER_ASYNCHRONOUS)
        .messageBufferSize(buffer);
    if (job.concurrency() > 0) {
      options.maxConcurrency(job.concurrency());
    }
    var consumer = ParallelStreamProcessor.createEosStreamProcessor(options.build());
    consumer.subscribe(List.of(job.topic()));
    consumer.poll(context -> handler.handle(context.value()));
    return consumer;
  }

  private static final class Handler {
    final Job job;
    final int[] next;
    final CountDownLatch keysLeft;
    final AtomicLong started = new AtomicLong();
    final List<Long> latencies = new ArrayList<>();
    volatile boolean abandoned;
    long elapsed = Long.MAX_VALUE;
    int warmedUp;

    Handler(Job job) {
      this.job = job;
      next = new int[job.keySpace()];
      keysLeft = new CountDownLatch(job.keys());
    }

    void handle(byte[] value) {
      if (abandoned) {
        return;
      }
      if (started.get() == 0) {
        started.compareAndSet(0, System.nanoTime());
      }
      var payload = ByteBuffer.wrap(value);
      int key = payload.getInt();
      int sequence = payload.getInt();
      int ofKey = payload.getInt();
      if (job.warmUp() > 0) {
        sample(payload.getLong(), ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now()));
      }
      if (job.workMillis() > 0) {
        try {
          Thread.sleep(job.workMillis());
        } catch (InterruptedException e) {
          throw new IllegalStateException(e);
        }
      }
      if (sequence != next[key]) {
        System.err.printf("key %d: got record %d, want %d%n", key, sequence, next[key]);
        System.exit(1);
      }
      if (++next[key] == ofKey) {
        keysLeft.countDown();
      }
    }

    synchronized void sample(long sentAt, long now) {
      if (sentAt != 0) {
        latencies.add(now - sentAt);
      } else if (++warmedUp == job.warmUp()) {
        System.out.println("ready");
      }
    }
  }
}
