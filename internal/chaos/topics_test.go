package chaos

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Record is what the checker keeps of a source record.
type Record struct {
	Position
	Key      string
	Checksum uint32
	Poison   bool // no handler can succeed on it
}

// DeadLetter is what the checker keeps of a record in the dead-letter topic.
type DeadLetter struct {
	Position // in the source
	Checksum uint32
	Millis   int64 // when the broker appended it
}

// ReadSource returns a topic's records, each partition's in order.
func ReadSource(ctx context.Context, brokers []string, topic string, isPoison func(value []byte) bool) ([]Record, error) {
	var records []Record
	err := readTopic(ctx, brokers, topic, kgo.ReadCommitted(), func(r *kgo.Record) {
		records = append(records, Record{Position{r.Partition, r.Offset}, string(r.Key), Checksum(r.Key, r.Value), isPoison(r.Value)})
	})
	return records, err
}

// ReadDeadLetters reads a dead-letter topic by Spring Kafka's headers. A letter without them matches no record.
func ReadDeadLetters(ctx context.Context, brokers []string, topic string) ([]DeadLetter, error) {
	var letters []DeadLetter
	err := readTopic(ctx, brokers, topic, kgo.ReadCommitted(), func(r *kgo.Record) {
		letter := DeadLetter{Position{-1, -1}, Checksum(r.Key, r.Value), r.Timestamp.UnixMilli()}
		for _, h := range r.Headers {
			switch {
			case h.Key == "kafka_dlt-original-partition" && len(h.Value) == 4:
				letter.Partition = int32(binary.BigEndian.Uint32(h.Value))
			case h.Key == "kafka_dlt-original-offset" && len(h.Value) == 8:
				letter.Offset = int64(binary.BigEndian.Uint64(h.Value))
			}
		}
		letters = append(letters, letter)
	})
	return letters, err
}

// readTopic visits every record of a topic that is no longer written to.
func readTopic(ctx context.Context, brokers []string, topic string, isolation kgo.IsolationLevel, visit func(*kgo.Record)) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(isolation), kgo.KeepControlRecords(),
		kgo.FetchMaxWait(200*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, topic)
	if err := errors.Join(err, ends.Error()); err != nil {
		return fmt.Errorf("list the ends of %s: %w", topic, err)
	}
	unread := ends[topic]
	maps.DeleteFunc(unread, func(_ int32, end kadm.ListedOffset) bool { return end.Offset == 0 })
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("read %s, with %d partitions short of their end: %w", topic, len(unread), err)
		}
		for r := range fetches.RecordsAll() {
			if !r.Attrs.IsControl() {
				visit(r)
			}
			if r.Offset+1 >= unread[r.Partition].Offset {
				delete(unread, r.Partition)
			}
		}
	}
	return nil
}
