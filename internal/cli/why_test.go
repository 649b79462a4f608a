package cli_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestWhyNamesTheCauseWithNoServer(t *testing.T) {
	kafka := testbed.Kafka(t)
	group, topic := behind(kafka)
	keepup(t, kafka, "why", group, "--for", "1s", "--limit", "2m").expect(1,
		group+` is 3h\d*m? behind \(limit 2m\)`, "no members", "1,400 offsets are waiting", "critical, likely; see keepup runbook no_consumers")

	got := keepup(t, kafka, "why", group, "--for", "1s", "--json").expect(1).decode()
	finding := got["findings"].([]any)[0].(map[string]any)
	catchUp, present := got["catch_up_seconds"]
	if got["group"] != group || got["status"] != "behind" || got["lag_seconds"].(float64) < 3*3600 || !present || catchUp != nil {
		t.Errorf("got %v", got)
	}
	partition := finding["partitions"].([]any)[0].(map[string]any)
	if finding["cause"] != "no_consumers" || finding["confidence"] != "likely" || partition["topic"] != topic || partition["partition"] != 0.0 ||
		finding["evidence"].(map[string]any)["waiting_offsets"] != 1400.0 || finding["summary"] == "" || finding["advice"] == "" {
		t.Errorf("got %v", finding)
	}
}

func TestWhySaysWhatWasTooShortToTell(t *testing.T) {
	kafka := testbed.Kafka(t)
	group, _ := behind(kafka)
	keepup(t, kafka, "why", group, "--for", "1s", "--limit", "24h").expect(0, "info, likely; see keepup runbook no_consumers", "too short to tell", "a job that commits now and then")
}

func TestWhyFindsAStuckMember(t *testing.T) {
	kafka := testbed.Kafka(t)
	group, topic := testbed.Name("group"), kafka.Topic(2)
	kafka.Produce(append(testbed.Records(topic, 0, 9, testbed.Ago(time.Hour)), testbed.Records(topic, 1, 9, testbed.Ago(time.Hour))...)...)
	kafka.Commit(group, topic, 3, 3)
	kafka.Join(group, kgo.ConsumeTopics(topic), kgo.ClientID("worker\x1b[2J"))
	keepup(t, kafka, "why", group, "--for", "5s").expect(1, "not catching up", `worker\\x1b\[2J on .* has stopped committing`, "stuck_member")
}

func TestWhyGivesNoAnswerRatherThanAGoodOne(t *testing.T) {
	kafka := testbed.Kafka(t)
	keepup(t, kafka, "why", "misspelt").expect(2, "no such group")
	keepup(t, kafka, "why").expect(2, "give one group")
	keepup(t, nil, "why", "shipping", "--server", "127.0.0.1:1", "--limit", "2m").expect(2, "--limit does not go with --server")

	group, topic := testbed.Name("group"), kafka.Topic(1)
	kafka.Join(group, kgo.ConsumeTopics(topic))
	kafka.Produce(testbed.Records(topic, 0, 9, time.Now())...)
	keepup(t, kafka, "why", group, "--for", "1ms", "--limit", "24h").expect(2, "lag is unknown", "never committed")
}

// interrupter cancels a command once it says that it is watching.
type interrupter context.CancelFunc

func (i interrupter) Write(p []byte) (int, error) {
	if strings.Contains(string(p), "watching") {
		time.AfterFunc(time.Second, i)
	}
	return io.Discard.Write(p)
}

func TestWhyReportsWhatItHasWhenInterrupted(t *testing.T) {
	kafka := testbed.Kafka(t)
	group, _ := behind(kafka)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var stdout strings.Builder
	if code := run(ctx, &stdout, interrupter(cancel), kafka, "why", group, "--for", "1h"); code != 1 || !strings.Contains(stdout.String(), "no_consumers") {
		t.Errorf("exit %d: %s", code, stdout.String())
	}
}
