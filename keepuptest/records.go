package keepuptest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// Record is a Kafka record, in strings so that it is easy to write and to compare.
type Record struct {
	Topic     string // a route's, or one of Config.Topics
	Key       string // empty for none
	Value     string
	Tombstone bool              // the value is null
	Headers   map[string]string // when read: the last of each name, without those of dead letters, hand-offs and the outbox
}

// DeadLetter is a record that a route gave up, as it was in the route's topic.
type DeadLetter struct {
	Record
	Error    string // the text of its last failure
	Attempts int    // that the handler had at it
}

// Produce writes records, in order, each to the partition that Java's producer would pick for its key.
func (k *Kit) Produce(records ...Record) {
	k.t.Helper()
	raw := make([]*kgo.Record, len(records))
	for i, r := range records {
		k.requireTopic(r.Topic)
		raw[i] = &kgo.Record{Topic: r.Topic}
		if r.Key != "" {
			raw[i].Key = []byte(r.Key)
		}
		if !r.Tombstone {
			raw[i].Value = []byte(r.Value)
		}
		for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
			raw[i].Headers = append(raw[i].Headers, kgo.RecordHeader{Key: name, Value: []byte(r.Headers[name])})
		}
	}
	ctx, cancel := k.patience()
	defer cancel()
	k.check("produce", k.client.ProduceSync(ctx, raw...).FirstErr())
}

// Records returns what a read-committed consumer finds in a topic: partition by partition, so each key's in order. Call Wait first.
func (k *Kit) Records(topic string) (records []Record) {
	k.t.Helper()
	k.requireTopic(topic)
	for _, raw := range k.read(topic) {
		records = append(records, recordOf(topic, raw))
	}
	return records
}

// DeadLetters returns those of the route that consumes topic. Call Wait first.
func (k *Kit) DeadLetters(topic string) (letters []DeadLetter) {
	k.t.Helper()
	i := slices.Index(k.consumed(), topic)
	if i < 0 {
		k.t.Fatalf("keepuptest: no route consumes %q: name the route's topic, not its dead-letter topic", topic)
	}
	route := k.config.Consumer.Routes[i]
	if route.OnFailure == keepup.Block {
		return nil
	}
	for _, raw := range k.read(cmp.Or(route.DeadLetterTopic, topic+"-dlt")) {
		if about, _ := wire.ReadDeadLetter(raw.Headers); about.Topic == topic { // routes can share a dead-letter topic
			letters = append(letters, DeadLetter{Record: recordOf(topic, raw), Error: about.Error, Attempts: about.Attempts})
		}
	}
	return letters
}

func (k *Kit) requireTopic(topic string) {
	k.t.Helper()
	if !slices.Contains(k.topics, topic) {
		k.t.Fatalf("keepuptest: there is no topic %q: add it to Config.Topics", topic)
	}
}

func recordOf(topic string, raw *kgo.Record) Record {
	r := Record{Topic: topic, Key: string(raw.Key), Value: string(raw.Value), Tombstone: raw.Value == nil}
	for _, header := range raw.Headers {
		if isBookkeeping(header.Key) {
			continue
		}
		if r.Headers == nil {
			r.Headers = map[string]string{}
		}
		r.Headers[header.Key] = string(header.Value)
	}
	return r
}

// isBookkeeping picks the headers that the library adds to a dead letter, a hand-off or an outbox's record.
func isBookkeeping(name string) bool {
	return strings.HasPrefix(name, "kafka_dlt-") || strings.HasPrefix(name, "keepup-dlt-") ||
		strings.HasPrefix(name, "keepup-outbox-") || name == wire.HandOffKey || name == wire.EpochKey
}

// read waits for any transaction that is open on the topic to end.
func (k *Kit) read(topic string) (records []*kgo.Record) {
	k.t.Helper()
	unread := map[int32]int64{}
	k.await("the end of "+topic, func(ctx context.Context) error {
		ends, err := k.admin.ListEndOffsets(ctx, topic)
		ends.Each(func(end kadm.ListedOffset) {
			if end.Offset > 0 {
				unread[end.Partition] = end.Offset
			}
		})
		return errors.Join(err, ends.Error())
	})
	reader, err := kgo.NewClient(append(k.clientOptions(),
		kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.DisableFetchSessions())...)
	k.check("connect", err)
	defer reader.Close()
	ctx, cancel := k.patience()
	defer cancel()
	for len(unread) > 0 {
		fetches := reader.PollFetches(ctx)
		k.check("read "+topic, fetches.Err())
		for record := range fetches.RecordsAll() {
			if !record.Attrs.IsControl() {
				records = append(records, record)
			}
			if record.Offset+1 >= unread[record.Partition] {
				delete(unread, record.Partition)
			}
		}
	}
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return cmp.Compare(a.Partition, b.Partition) })
	return records
}
