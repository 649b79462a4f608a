package cli_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestDLTListFindsTopicsByNameAndByHeaders(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 2)
	old := o.letter(1, 99, "card declined")
	old.Timestamp = testbed.Ago(3 * time.Hour)
	o.Produce(append(o.letters(0, 1200), old)...)
	o.Begin(o.letters(1, 5)...).End(kgo.TryAbort)

	connect, empty, retry := o.topic+"-errors", o.topic+".DLT", o.topic+"-retry-0"
	for _, name := range []string{connect, empty, retry} {
		o.CreateTopic(name, 1)
	}
	retried, putBack := o.letter(0, 1, "soon"), o.letter(0, 1, "by hand")
	retried.Topic, putBack.Topic = retry, o.topic
	o.Produce(retried, putBack, &kgo.Record{Topic: connect, Headers: []kgo.RecordHeader{
		header("__connect.errors.topic", o.topic), header("__connect.errors.connector.name", "s3"),
		header("__connect.errors.exception.class.name", "DataException"), {Key: "__connect.errors.exception.message"},
	}})

	keepup(t, o.Cluster, "dlt", "list", o.topic+"*").expect(0, `^1,202 outstanding dead letters in 3 topics`,
		o.dlt+` +1,201 +3h +`+o.topic+` +`+o.group+`\n +1,200  NotFound: no order #\n +1  NotFound: card declined\n`,
		connect+` +1 .* connect-s3\n +1  DataException\n`+empty+` +0\n`, "keepup dlt show "+o.dlt)
	keepup(t, o.Cluster, "dlt", "list", o.dlt, "--until", "1h").expect(0, `^1 outstanding dead letter within the filters`)
	keepup(t, o.Cluster, "dlt", "list", o.dlt, "misspelt").expect(2, "an unknown number in 1 more", `"misspelt": it does not exist`)
	keepup(t, o.Cluster, "dlt", "list", "misspelt*").expect(0, "No dead-letter topic was found")

	listed := keepup(t, o.Cluster, "dlt", "list", o.dlt, "--json", "--key-hex", "00").expect(0).decode()["topics"]
	want := []any{map[string]any{
		"topic": o.dlt, "outstanding": 0.0, "records": 0.0, "oldest_seconds": nil, "top_errors": []any{}, "origin_topics": []any{}, "groups": []any{},
	}}
	if diff := cmp.Diff(want, listed); diff != "" {
		t.Error(diff)
	}
}

func TestDLTFilters(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 2)
	letters := slices.Concat(o.letters(0, 10), o.letters(1, 10))
	letters[0].Timestamp, letters[1].Timestamp = testbed.Ago(3*time.Hour), testbed.Ago(90*time.Minute)
	letters[2].Key, letters[3].Key, letters[4].Key = []byte("cus-7"), []byte{}, []byte{0xff, 0}
	other := *o
	other.topic, other.group = "returns", "billing"
	o.Produce(append(letters, other.letter(1, 7, "Card 4111 Declined"))...)

	for flags, want := range map[string]int{
		"--status all": 21, "--status replayed": 0, "--since 2h": 20, "--since 2h --until 1h": 1, "--until 2001-01-01T00:00:00Z": 0,
		"--error declined": 1, "--error notfound": 21, "--error #": 21, "--error 4111": 1, "--key cus-7": 1, "--key cus": 0, "--key=": 1, "--key-hex ff00": 1,
		"--origin-topic returns": 1, "--group billing": 1, "--group billing --offsets 0:0-": 0,
		"--offsets 3": 2, "--offsets 1:3": 1, "--offsets 0:2-4,1:9-": 5, "--offsets 0:1 --offsets 0:8": 2, "--offsets 7:0": 0,
	} {
		o.expectCount(want, strings.Fields(flags)...)
	}
	o.expectCount(20, "--error", "NotFound: no order #")

	for flags, want := range map[string]string{
		"--group=": "it is empty", "--error=": "it is empty", "--group a --group b": "give it once", "--key a --key-hex 00": "not both",
		"--since yesterday": "such as 90m", "--since 1h --until 2h": "earlier than --until", "--offsets 0:1,500": "without commas",
		"--offsets 9-3": "PARTITION:FIRST-LAST", "--status lost": "outstanding, replayed, discarded or all", "--last 0": "1 to 1000", "extra": "give one dead-letter topic",
	} {
		o.run("show", strings.Fields(flags)...).expect(2, want)
	}
	keepup(t, o.Cluster, "dlt", "show", "misspelt").expect(2, "does not exist: keepup dlt list")
	keepup(t, nil, "dlt", "shw").expect(2, `unknown command "shw"`)
}

func TestDLTShowKeepsDataAsText(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 1)
	letters := o.letters(0, 30)
	odd := o.letter(0, 1500, "bad\x1b[2J\nvalue: forged", header("own\x1b", "x\u202ey"))
	odd.Key, odd.Value = []byte{0, 1, 0xff}, []byte("\x1b]0;title\x07")
	o.Produce(append(letters, odd)...)

	shown := o.run("show", "-n", "2").expect(0, "31 outstanding dead letters", "These are the latest 2 of 31", `(?s)\n0:29\n.*\n0:30\n`,
		`origin: `+o.topic+`/0 at offset 1,500, in group `+o.group, `\n    value: forged\n`, `3 bytes of binary`, `header own\\x1b: x\\u202ey`)
	if strings.Contains(shown.stdout, "kafka_dlt") {
		t.Errorf("the writer's headers are among the record's own:\n%s", shown.stdout)
	}
	o.run("show", "--json").expect(0, `"message": "bad\\u001b`)
	o.run("export").expect(0, "exported 31")

	forger := *o
	forger.topic = "x\nforged-keepup-ledger"
	o.Produce(forger.letters(0, 1)...)
	o.run("replay").expect(2, `into "x\\nforged`)
}

func TestDLTDiscard(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 1)
	o.Produce(o.letters(0, 6)...)
	o.run("discard", "--execute").expect(2, "say why with --reason")
	o.run("discard", "--reason", "r").expect(0, "6 outstanding", "dry run")
	o.expectCount(6)

	o.run("discard", "--offsets", "0:1-3", "--reason", "load test\x1b", "--execute").expect(0, "Discarded 3 dead letters")
	o.run("discard", "--offsets", "0:1-3", "--reason", "again", "--execute", "--json").expect(0, `"discarded": 0`)
	o.expectCount(3)
	o.run("show", "--status", "discarded").expect(0, `0:1\ndiscarded: at 20.* by .*: load test\\x1b\n`)

	o.run("replay", "--execute").expect(0, "Replayed 3 of 3")
	o.run("replay", "--execute", "--status", "discarded", "--offsets", "0:2").expect(0, "Replayed 1 of 1")
	o.run("replay", "--execute", "--status", "replayed").expect(2, "outstanding or discarded")
	o.expectRecords(o.topic, 4)
	o.expectCount(2, "--status", "discarded")
	o.expectCount(4, "--status", "replayed")
}

func TestLedgerOfADeletedTopicCoversNothingInItsSuccessor(t *testing.T) {
	o := newOffice(t, testbed.Fake(t), 1)
	o.Produce(o.letters(0, 3)...)
	exported := o.file(o.run("export").expect(0).stdout)
	o.run("replay", "--execute").expect(0)
	_, err := o.Admin.DeleteTopic(t.Context(), o.dlt)
	o.check(err)
	o.CreateTopic(o.dlt, 1)
	o.Produce(o.letters(0, 5)...)
	o.expectCount(5)
	o.run("replay", "--from-file", exported).expect(2, "line 1: .*deleted since")
}

func TestLedgerThatCannotBeTrustedStopsEveryWrite(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 1)
	name := ledger.TopicFor(o.dlt)
	o.Produce(o.letters(0, 3)...)
	o.CreateTopic(name, 1)
	o.Produce(&kgo.Record{Topic: name, Value: []byte("typed into the wrong terminal")})
	o.run("replay").expect(2, "deletes old entries.*cleanup.policy to compact")
	o.run("discard", "--reason", "r").expect(2, "deletes old entries")
	o.expectCount(3)

	o.Produce(&kgo.Record{Topic: name, Key: []byte("keepup/x"), Value: []byte(`{"version":2,"offsets":"new"}`)})
	o.run("replay").expect(2, "offset 1 of "+name, "newer keepup")
	o.run("discard", "--reason", "r").expect(2, "newer keepup")
	o.run("show").expect(0, "warning: .*taken for outstanding", "order 0/2")
	o.run("show", "--status", "replayed").expect(2, "newer keepup")
	keepup(t, o.Cluster, "dlt", "list", o.dlt).expect(2, "^What is outstanding is unknown in 1 of 1 topic", fmt.Sprintf("%s +≤3", o.dlt))
	keepup(t, o.Cluster, "dlt", "show", name).expect(2, "is a ledger")
	o.expectRecords(o.topic, 0)
}
