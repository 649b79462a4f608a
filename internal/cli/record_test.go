package cli_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

func TestEndlessNamesHeadersAndListsAreCut(t *testing.T) {
	const partitions = 30
	o := newOffice(t, testbed.Kafka(t), partitions)
	endless := strings.Repeat("long ", 20_000)
	headers := []kgo.RecordHeader{header(endless, endless)}
	for i := range 5000 {
		headers = append(headers, header(fmt.Sprint("h", i), "v"))
	}
	o.Produce(&kgo.Record{Topic: o.topic, Key: []byte(endless), Value: []byte(`{"` + endless + `": 1}`), Headers: headers})
	var more []*kgo.Record
	for partition := range int32(partitions) {
		about := wire.DeadLetter{Topic: o.topic, Group: fmt.Sprint(partition, endless[:5000]), ErrorType: endless[:5000], Error: endless}
		letter := &kgo.Record{Topic: o.dlt, Headers: wire.DeadLetterHeaders([]kgo.RecordHeader{}, about)}
		more = append(more, letter, &kgo.Record{Topic: o.topic, Partition: partition, Key: []byte(endless), Value: []byte("{}")})
	}
	o.Produce(more...)
	about := wire.DeadLetter{Topic: o.topic, Group: endless, Error: endless}
	o.Produce(&kgo.Record{Topic: o.dlt, Timestamp: time.Now().Add(time.Second), Headers: wire.DeadLetterHeaders(headers, about)})

	for name, printed := range map[string]result{
		"peek":   keepup(t, o.Cluster, "peek", o.group, o.topic+"/0").expect(0, `bytes cut`, `4,951 more headers; --full shows all`),
		"keys":   keepup(t, o.Cluster, "keys", o.topic, "--suggest").expect(0, "and 22 more"),
		"list":   o.run("list").expect(0),
		"show":   o.run("show", "-n", "1").expect(0, `bytes cut`, `4,951 more headers`),
		"replay": o.run("replay").expect(0, "and 11 more", "more notes"),
	} {
		if size := len(printed.stdout + printed.stderr); size > 20_000 {
			t.Errorf("%s printed %d bytes", name, size)
		}
	}
	keepup(t, o.Cluster, "peek", o.group, o.topic+"/0", "--full").expect(0, "header h4999: v")
}

func TestLargeRecordKeepsEveryByteInJSON(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 1)
	text := strings.Repeat("é\"<\n", 50_000)
	binary := bytes.Repeat([]byte{0, 0xff, 7}, 40_000)
	letter := o.letter(0, 0, "failed", header("trace", text[:5000]), kgo.RecordHeader{Key: "null"}, header("\xff", ""))
	letter.Key = binary
	letter.Value = []byte(text)
	o.Produce(letter)

	shown := o.run("show", "--json").expect(0).decode()["dead_letters"].([]any)[0].(map[string]any)
	o.run("replay", "--from-file", o.file(o.run("export").expect(0).stdout), "--execute").expect(0)
	replayed := o.expectRecords(o.topic, 1)[0]
	if !bytes.Equal(replayed.Key, binary) || string(replayed.Value) != text || !cmp.Equal(replayed.Headers[:3], letter.Headers[:3]) {
		t.Error("the record changed on its way through the file")
	}
	peeked := keepup(t, o.Cluster, "peek", o.group, o.topic+"/0", "--json").expect(0).decode()["record"].(map[string]any)
	for name, record := range map[string]map[string]any{"show": shown, "peek": peeked} {
		if record["value"].(map[string]any)["data"] != text || record["key"].(map[string]any)["data"] != base64.StdEncoding.EncodeToString(binary) {
			t.Errorf("%s changed the key or the value", name)
		}
	}
}
