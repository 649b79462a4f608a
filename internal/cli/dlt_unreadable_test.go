package cli_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestBatchThatInflatesIsNamedAndCanBeDiscarded(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 1)
	letters := o.letters(0, 5)
	o.Produce(letters[:3]...)
	o.ProduceBatch(kgo.ZstdCompression(), testbed.Inflating(o.dlt, 70)...)
	o.Produce(letters[3:]...)
	const named = `The batch at 0:3-72 \(70 offsets\) cannot be read: it inflates to more than 64 MiB`

	server := o.watch()
	if got := server.await(5, 70, "NotFound: no order #").Outstanding.UnreadableOffsets; got != "0:3-72" {
		t.Errorf("the monitor names %q", got)
	}
	o.run("list").expect(0, "75 outstanding", named, "keepup dlt discard --offsets 0:3-72 ")
	o.run("show").expect(0, named, "order 0/0", "order 0/4")
	if lines := strings.Count(o.run("export").expect(1, named).stdout, "\n"); lines != 5 {
		t.Errorf("exported %d lines", lines)
	}

	// Nothing shows whether the batch meets a filter, so a filter must not give it up.
	o.run("discard", "--error", "no order 0", "--reason", "test", "--execute").expect(0, "It is left out", "Discarded 1 dead letter")
	o.run("replay", "--execute").expect(1, named, "Replayed 4 of 4")
	o.expectRecords(o.topic, 4)
	server.await(0, 70, "")

	o.run("discard", "--offsets", "0:3-72", "--reason", "unreadable", "--execute").expect(0, "Discarded 70 dead letters")
	server.await(0, 0, "")
	o.run("export").expect(0, "exported 0 ")
}

func TestKeysSamplesAroundABatchThatInflates(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic := kafka.Topic(1)
	kafka.ProduceBatch(kgo.ZstdCompression(), testbed.Inflating(topic, 70)...)
	kafka.Produce(testbed.Records(topic, 0, 500, testbed.Ago(0))...)
	keepup(t, kafka, "keys", topic, "--max-time", "2m").expect(0, "Sampled 500 ", "the batch at offsets 0-69 is unreadable: it inflates")
}
