//go:build linux

package bench

import (
	"fmt"
	"testing"

	"github.com/IBM/sarama"

	"github.com/keepup-kafka/keepup/internal/keys"
	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/placement"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestSaramasPartitionerIsRecognised(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, config := kafka.Topic(7), sarama.NewConfig()
	config.Producer.Return.Successes = true
	producer, err := sarama.NewSyncProducer(kafka.Brokers, config)
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	var messages []*sarama.ProducerMessage
	for i := range 500 {
		messages = append(messages, &sarama.ProducerMessage{Topic: topic, Key: sarama.StringEncoder(fmt.Sprint("clé-", i))})
	}
	if err := producer.SendMessages(messages); err != nil {
		t.Fatal(err)
	}
	sample, err := keys.Take(t.Context(), logs.Cluster{Client: kafka.Client(), Timeout: testbed.Patience}, topic, keys.DefaultBounds())
	if err != nil {
		t.Fatal(err)
	}
	if r := sample.Analyse(); r.Partitioner != placement.FNV1a || r.PartitionerFit[placement.FNV1a] != 1 || r.DistinctKeys != 500 {
		t.Errorf("%d keys fit as %v", r.DistinctKeys, r.PartitionerFit)
	}
}
