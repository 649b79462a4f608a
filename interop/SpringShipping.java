import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.kafka.annotation.BackOff;
import org.springframework.kafka.annotation.EnableKafka;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.core.DefaultKafkaProducerFactory;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.DeadLetterPublishingRecoverer;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.util.backoff.FixedBackOff;

/**
 * Spring Kafka listeners that fail every record until a file exists, and then print each one.
 * Arguments: brokers, a prefix for topics and groups, the file.
 * PREFIX-plain has the default dead-letter topic, PREFIX-old the suffix from before 3.3, and PREFIX-retried a retry topic.
 */
@Configuration(proxyBeanMethods = false)
@EnableKafka
public class SpringShipping {
  private static String brokers;
  private static Path mended;

  public static void main(String[] args) throws InterruptedException {
    brokers = args[0];
    System.setProperty("prefix", args[1]);
    mended = Path.of(args[2]);
    new AnnotationConfigApplicationContext(SpringShipping.class, Listeners.class).registerShutdownHook();
    new CountDownLatch(1).await();
  }

  @Bean
  ThreadPoolTaskScheduler scheduler() {
    return new ThreadPoolTaskScheduler();
  }

  @Bean
  KafkaTemplate<String, String> kafkaTemplate() {
    return new KafkaTemplate<>(new DefaultKafkaProducerFactory<>(
        Map.of("bootstrap.servers", brokers), new StringSerializer(), new StringSerializer()));
  }

  @Bean
  ConcurrentKafkaListenerContainerFactory<String, String> kafkaListenerContainerFactory(KafkaTemplate<String, String> template) {
    return factory(new DeadLetterPublishingRecoverer(template));
  }

  @Bean
  ConcurrentKafkaListenerContainerFactory<String, String> oldSuffix(KafkaTemplate<String, String> template) {
    return factory(new DeadLetterPublishingRecoverer(template, (record, failure) -> new TopicPartition(record.topic() + ".DLT", record.partition())));
  }

  private static ConcurrentKafkaListenerContainerFactory<String, String> factory(DeadLetterPublishingRecoverer recoverer) {
    var factory = new ConcurrentKafkaListenerContainerFactory<String, String>();
    factory.setConsumerFactory(new DefaultKafkaConsumerFactory<>(
        Map.of("bootstrap.servers", brokers, "auto.offset.reset", "earliest", "isolation.level", "read_committed", "fetch.max.wait.ms", 50),
        new StringDeserializer(), new StringDeserializer()));
    factory.getContainerProperties().setPollTimeout(100);
    factory.setCommonErrorHandler(new DefaultErrorHandler(recoverer, new FixedBackOff(0, 0)));
    return factory;
  }

  public static class Listeners {
    @KafkaListener(topics = "${prefix}-plain", groupId = "${prefix}-plain")
    public void plain(ConsumerRecord<String, String> record) {
      ship(record);
    }

    @KafkaListener(topics = "${prefix}-old", groupId = "${prefix}-old", containerFactory = "oldSuffix")
    public void old(ConsumerRecord<String, String> record) {
      ship(record);
    }

    @RetryableTopic(attempts = "2", backOff = @BackOff(delay = 10), autoCreateTopics = "false", kafkaTemplate = "kafkaTemplate")
    @KafkaListener(topics = "${prefix}-retried", groupId = "${prefix}-retried")
    public void retried(ConsumerRecord<String, String> record) {
      ship(record);
    }

    private static void ship(ConsumerRecord<String, String> record) {
      if (!Files.exists(mended)) {
        throw new IllegalStateException("no address for order " + record.key());
      }
      var trace = new String(record.headers().lastHeader("trace").value(), StandardCharsets.UTF_8);
      System.out.printf("shipped %s/%d %s %s %s%n", record.topic(), record.partition(), record.key(), record.value(), trace);
    }
  }
}
