package cli_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/text/encoding/unicode"

	"github.com/keepup-kafka/keepup/internal/cli"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

func TestExportAndReplayKeepEveryByte(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 1)
	var letters []*kgo.Record
	var want, got [][]any
	for i, data := range [][]byte{nil, {}, []byte("null"), []byte(" é\r\n\t\"<\\>\u2028\u202e\x1b\x7f😀\ufffd\ufeff"), {0}, {0xff, 0xfe}, {0xed, 0xa0, 0x80}} {
		own := []kgo.RecordHeader{{Key: string(data), Value: data}, {Key: string(data)}}
		letter := o.letter(0, int64(i), "failed", own...)
		letter.Key, letter.Value = data, data
		letters, want = append(letters, letter), append(want, []any{data, data, own, int64(i)})
	}
	o.Produce(letters...)
	path := filepath.Join(t.TempDir(), "out.jsonl")
	o.run("export", "-o", path).expect(0, "exported 7 outstanding")
	o.run("export", "-o", path).expect(2, "exists already")

	var gone kadm.Offsets // the file is now the only copy of some
	gone.AddOffset(o.dlt, 0, 3, -1)
	_, err := o.Admin.DeleteRecords(t.Context(), gone)
	o.check(err)
	o.run("replay", "--from-file", path, "--execute").expect(0, "Replayed 7 of 7")
	o.run("replay", "--from-file", path, "--execute").expect(0, "nothing to replay", "Skipped as replayed already: 7 lines")
	o.run("replay", "--execute").expect(0, "nothing to replay")
	for _, record := range o.expectRecords(o.topic, 7) {
		replay, _ := wire.ReadReplay(o.topic, record.Headers)
		got = append(got, []any{record.Key, record.Value, record.Headers[:len(record.Headers)-len(replay.Headers())], replay.Origin.Offset})
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 1)
	o.Produce(o.letters(0, 3)...)
	clean := o.run("export").expect(0).stdout
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	o.check(err)
	want := o.run("replay", "--from-file", o.file(clean)).expect(0, "would replay 3").stdout
	for _, saved := range []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", " \r\n\r\n"), strings.TrimSpace(clean), wide} {
		if got := o.run("replay", "--from-file", o.file(saved)).expect(0).stdout; got != want {
			t.Errorf("%q gave:\n%s", saved, got)
		}
	}
	o.run("replay", "--from-file", o.file(strings.Replace(clean, "order 0/1", "mended", 1)), "--offsets", "0:1", "--execute").expect(0)
	if got := o.expectRecords(o.topic, 1)[0]; string(got.Value) != "mended" {
		t.Errorf("got %q", got.Value)
	}
}

func TestFileSaysWhichLinesWereDiscarded(t *testing.T) {
	o := newOffice(t, testbed.Fake(t), 1)
	o.Produce(o.letters(0, 3)...)
	path := o.file(o.run("export").expect(0).stdout)
	o.run("discard", "--offsets", "0:0-1", "--reason", "r", "--execute").expect(0)
	o.run("replay", "--from-file", path).expect(0, "would replay 1 ", "Skipped as discarded: 2 lines, which --status discarded replays")
	o.run("replay", "--from-file", path, "--offsets", "0:1", "--json").expect(0, `"passed_over": {\s+"discarded": 1\s+}`)
}

func TestReplayWaitingForInputCanBeInterrupted(t *testing.T) {
	o := newOffice(t, testbed.Fake(t), 1)
	ctx, interrupt := context.WithCancel(t.Context())
	stdin, typing := io.Pipe()
	defer typing.Close()
	go func() {
		_, _ = typing.Write([]byte("\n")) // this returns once the command is reading
		interrupt()
	}()
	var output strings.Builder
	code := cli.Run(ctx, []string{"dlt", "replay", o.dlt, "--from-file", "-", "--timeout", "1m", "-b", o.Brokers[0]},
		cli.Environment{Stdin: stdin, Stdout: &output, Stderr: &output, Getenv: func(string) string { return "" }})
	result{t: t, code: code, stdout: output.String()}.expect(2, "keepup: interrupted")
}

func TestBadLineIsRefusedByNumberBeforeAnythingIsSent(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 1)
	o.Produce(o.letters(0, 3)...)
	clean := o.run("export").expect(0).stdout
	const value = `"value":{"encoding":"utf8","data":"order 0/2"}`
	for _, c := range []struct{ old, new, want string }{
		{"," + value, "", `"value": it is missing`},
		{value, `"value":"order"`, `"value" must be null or like`},
		{value, `"value":{"order":2}`, `lacks "data"`},
		{value, `"value":{"encoding":"utf8","data":{"order":2}}`, `must be a string`},
		{value, `"value":{"encoding":"hex","data":"00"}`, `give "utf8" or "base64"`},
		{value, `"value":{"encoding":"base64","data":"a b"}`, `set "encoding" to "utf8"`},
		{value, `"value":{"encoding":"utf8","data":"{"order":2}"}`, "not JSON at byte"},
		{value, "\n" + value, "line of its own"},
		{value, value + "}{", "something follows"},
		{value, value + `,"vaule":null`, `unknown field "vaule"`},
		{"order 0/2", "caf\xe9", "not UTF-8"},
		{`"offset":2,"timestamp"`, `"offset":1,"timestamp"`, "an earlier line has the dead letter 0:1"},
		{`"offset":2,"timestamp"`, `"offset":3,"timestamp"`, "has no offset 3"},
		{`"offset":2,"timestamp"`, `"offset":"2","timestamp"`, `"offset" has the wrong type`},
		{`"offset":2,"timestamp"`, `"timestamp"`, `it needs .*"offset"`},
	} {
		o.run("replay", "--execute", "--from-file", o.file(strings.Replace(clean, c.old, c.new, 1))).expect(2, "letters.jsonl, line 3: .*"+c.want, "Nothing was sent")
	}
	o.run("replay", "--from-file", o.file(strings.Replace(clean, `"version":1`, `"version":2,"more":1`, 1))).expect(2, "line 1: .*newer keepup")
	o.run("replay", "--from-file", o.file("["+clean+"]")).expect(2, "line 1: .*line of its own")
	o.run("replay", "--from-file", o.file("\n")).expect(2, "has no lines")
	o.run("replay", "--from-file", os.TempDir()).expect(2, "cannot read")
	keepup(t, o.Cluster, "dlt", "replay", o.topic, "--from-file", o.file(clean)).expect(2, "line 1: it is from the topic")
	o.expectRecords(o.topic, 0)
}
