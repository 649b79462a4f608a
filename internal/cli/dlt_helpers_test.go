package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// office is a topic, its dead-letter topic, and the group whose records fail.
type office struct {
	*testbed.Cluster
	t                 *testing.T
	topic, dlt, group string
	reader            logs.Cluster
}

func newOffice(t *testing.T, kafka *testbed.Cluster, partitions int32, configs ...string) *office {
	o := &office{Cluster: kafka, t: t, topic: kafka.Topic(partitions, configs...), group: testbed.Name("shipping")}
	o.dlt, o.reader = o.topic+"-dlt", logs.Cluster{Client: kafka.Client(), Timeout: time.Minute}
	kafka.CreateTopic(o.dlt, partitions, "retention.ms=-1")
	kafka.Commit(o.group, o.topic, 0)
	return o
}

// letter is the dead letter of the record that was at an offset, as Spring Kafka writes it.
func (o *office) letter(partition int32, offset int64, message string, own ...kgo.RecordHeader) *kgo.Record {
	about := wire.DeadLetter{Topic: o.topic, Group: o.group, Partition: partition, Offset: offset, ErrorType: "NotFound", Error: message}
	headers := wire.DeadLetterHeaders(own, about)
	const oursAlone = 3
	return &kgo.Record{Topic: o.dlt, Partition: partition, Value: fmt.Append(nil, "order ", partition, "/", offset), Headers: headers[:len(headers)-oursAlone]}
}

func (o *office) letters(partition int32, n int) (all []*kgo.Record) {
	for i := range n {
		all = append(all, o.letter(partition, int64(i), fmt.Sprint("no order ", i)))
	}
	return all
}

func (o *office) run(command string, flags ...string) result {
	return keepup(o.t, o.Cluster, append([]string{"dlt", command, o.dlt}, flags...)...)
}

// read returns what a read-committed consumer gets from a topic, by partition and then offset, once no transaction is open.
func (o *office) read(topic string) []*kgo.Record {
	o.awaitMarkers(topic)
	return o.readAs(topic, false)
}

func (o *office) readAs(topic string, uncommitted bool) (all []*kgo.Record) {
	log, err := o.reader.Measured(o.t.Context(), topic)
	o.check(err)
	for number, p := range log.Partitions {
		reader := o.reader.Reader(log, int32(number))
		reader.Uncommitted = uncommitted
		o.check(reader.Each(o.t.Context(), p.Start, p.Stable, func(record *kgo.Record) error {
			all = append(all, record)
			return nil
		}))
	}
	return all
}

// awaitMarkers covers the moment between Kafka's answer to a commit and its taking effect.
func (o *office) awaitMarkers(topic string) {
	testbed.Eventually(o.t, func() error {
		ends, _ := o.Admin.ListEndOffsets(o.t.Context(), topic)
		stables, err := o.Admin.ListCommittedOffsets(o.t.Context(), topic)
		for partition, end := range ends[topic] {
			if stable := stables[topic][partition]; stable.Offset < end.Offset {
				return fmt.Errorf("%s/%d has an open transaction", topic, partition)
			}
		}
		return err
	})
}

// written counts the destination's offsets, committed or not.
func (o *office) written() (offsets int64) {
	ends, err := o.Admin.ListEndOffsets(o.t.Context(), o.topic)
	o.check(err)
	for _, end := range ends[o.topic] {
		offsets += end.Offset
	}
	return offsets
}

func (o *office) expectRecords(topic string, want int) []*kgo.Record {
	o.t.Helper()
	got := o.read(topic)
	if len(got) != want {
		o.t.Fatalf("%s has %d records, want %d", topic, len(got), want)
	}
	return got
}

// expectNoneAborted checks that a consumer which reads uncommitted records gets no more than any other.
func (o *office) expectNoneAborted() {
	o.t.Helper()
	if committed, all := len(o.read(o.topic)), len(o.readAs(o.topic, true)); all != committed {
		o.t.Errorf("%d records were aborted", all-committed)
	}
}

// count is how many dead letters the filters pick.
func (o *office) count(flags ...string) int {
	o.t.Helper()
	var shown struct{ Records int }
	o.check(json.Unmarshal([]byte(o.run("show", append(flags, "--json")...).expect(0).stdout), &shown))
	return shown.Records
}

func (o *office) expectCount(want int, flags ...string) {
	o.t.Helper()
	if got := o.count(flags...); got != want {
		o.t.Errorf("%q picks %d dead letters, want %d", flags, got, want)
	}
}

func (o *office) file(contents string) string {
	path := filepath.Join(o.t.TempDir(), "letters.jsonl")
	o.check(os.WriteFile(path, []byte(contents), 0o600))
	return path
}

func (o *office) grow(topic string, partitions int) {
	grown, err := o.Admin.UpdatePartitions(o.t.Context(), partitions, topic)
	o.check(err)
	o.check(grown.Error())
	testbed.Eventually(o.t, func() error {
		ctx, cancel := context.WithTimeout(o.t.Context(), time.Second)
		defer cancel()
		log, err := logs.Cluster{Client: o.Client(), Timeout: time.Minute}.Measured(ctx, topic)
		if err == nil && len(log.Partitions) != partitions {
			err = fmt.Errorf("%s has %d partitions", topic, len(log.Partitions))
		}
		return err
	})
}

func (o *office) check(err error) {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
}

func header(key, value string) kgo.RecordHeader {
	return kgo.RecordHeader{Key: key, Value: []byte(value)}
}
