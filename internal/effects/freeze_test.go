//go:build unix

package effects_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/outbox"
)

func TestAnUnfencedRelayThatThawsSendsNothing(t *testing.T) {
	t.Parallel()
	w, kafka := newWorld(t, newSchema, openSmallPgxPool), testbed.Kafka(t)
	topic := kafka.Topic(1)
	records, values := numbered(topic, "k", 4)
	w.add(records[:2]...)

	goOn := filepath.Join(t.TempDir(), "go-on")
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), roleVariable+"="+string(must(json.Marshal(role{Brokers: kafka.Brokers, Database: w.address, WaitFor: goOn}))))
	frozen := kafka.Start(cmd, nil)
	awaitSince := func(start int, phrase string) {
		testbed.Eventually(t, func() error {
			return differs("it said "+phrase, strings.Contains(frozen.Output()[start:], phrase), true)
		})
	}
	awaitSince(0, holdingRows)
	check(t, frozen.Signal(syscall.SIGSTOP))

	w.add(records[2:]...)
	w.relay(kafka, outbox.RelayConfig{})
	w.awaitDrained(0, 0)
	check(t, os.WriteFile(goOn, nil, 0o600))
	beforeThaw := len(frozen.Output())
	check(t, frozen.Signal(syscall.SIGCONT))
	awaitSince(beforeThaw, "cannot send")

	var got []string
	for _, r := range awaitRecords(t, kafka, topic, 4) {
		got = append(got, string(r.Value))
	}
	equal(t, "values", got, values)
}
