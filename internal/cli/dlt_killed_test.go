//go:build unix

package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestKilledReplayRepeatsAtMostAThousandRecords(t *testing.T) {
	const letters, most = 8000, 1000
	o := newOffice(t, testbed.Kafka(t), 1)
	o.Produce(o.letters(0, letters)...)
	killed := o.startReplay()
	o.awaitWrite(killed, 2*most)
	killed.Kill()
	o.run("replay", "--execute").expect(0)
	o.expectEachOnce(letters, 1)
	if twice := len(o.readAs(o.topic, true)) - letters; twice > most {
		t.Errorf("a consumer of uncommitted records gets %d twice", twice)
	}
	// Each transaction has one entry, so this holds wherever a kill lands.
	for _, record := range o.readAs(ledger.TopicFor(o.dlt), true) {
		entry, err := ledger.Decode(record.Key, record.Value)
		o.check(err)
		if entry.Records > most {
			t.Errorf("a transaction held %d records", entry.Records)
		}
	}
}

func TestKilledExportLeavesNoFile(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 1)
	o.Produce(o.letters(0, 30_000)...)
	dir := t.TempDir()
	path := filepath.Join(dir, "letters.jsonl")
	untouched := time.Unix(1e9, 0) // the directory's time shows when the export has begun to write
	o.check(os.Chtimes(dir, untouched, untouched))
	self, err := os.Executable()
	cmd := exec.Command(self, "dlt", "export", o.dlt, "-o", path, "--timeout", "1m", "-b", strings.Join(o.Brokers, ","))
	cmd.Env = []string{beKeepup + "=1"}
	export := o.Start(cmd, err)
	testbed.Eventually(t, func() error {
		now, err := os.Stat(dir)
		if err == nil && now.ModTime().Equal(untouched) {
			return os.ErrNotExist
		}
		return err
	})
	export.Kill()

	if _, err := os.Stat(path); err != nil { // it is there only if the export outran the kill
		o.run("export", "-o", path).expect(0)
	}
	written, err := os.ReadFile(path)
	o.check(err)
	if lines := strings.Count(string(written), "\n"); lines != 30_000 {
		t.Errorf("the file has %d lines", lines)
	}
	o.run("export", "-o", path).expect(2, "exists already")
}
