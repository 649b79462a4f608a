package cli_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// letterWatch counts an office's dead letters as a running server does.
type letterWatch struct {
	*office
	collector *collect.Collector
}

func (o *office) watch() letterWatch {
	options := collect.Options{Groups: lag.Only(o.group), Timeout: time.Minute, Detailed: true, ReadBudget: collect.DefaultReadBudget}
	return letterWatch{o, collect.New(o.Client(collect.ClientOptions(options.Timeout)...), options)}
}

// await sweeps until the count and the top error are as wanted, as a server takes some sweeps to see a new ledger or leader.
func (w letterWatch) await(own, unattributed int64, topError string) (found lag.DeadLetters) {
	w.t.Helper()
	testbed.Eventually(w.t, func() error {
		snapshot, err := w.collector.Sweep(w.t.Context())
		if err != nil {
			return err
		}
		if len(snapshot.Groups) != 1 || snapshot.Groups[0].Detail == nil || len(snapshot.Groups[0].Detail.DeadLetters) != 1 {
			return fmt.Errorf("no dead-letter topic in %+v", snapshot.Groups)
		}
		found = snapshot.Groups[0].Detail.DeadLetters[0]
		count := found.Outstanding
		if !count.Complete() || count.Own != own || count.Unattributed != unattributed || found.TopError != topError {
			return fmt.Errorf("got %+v with %+v, want %d own, %d unattributed and %q", found, count, own, unattributed, topError)
		}
		return nil
	})
	return found
}

// failures returns dead letters for partition 0 that share an error.
func (o *office) failures(n int, message string) (all []*kgo.Record) {
	for i := range n {
		all = append(all, o.letter(0, int64(i), message))
	}
	return all
}

// advisedFilter returns the flags of the command that keepup why gives for the dead letters.
func (o *office) advisedFilter(summary string) []string {
	o.t.Helper()
	why := keepup(o.t, o.Cluster, "why", o.group, "--json", "--for", "1s").stdout
	command := regexp.MustCompile(`keepup dlt show ([^)]*) ` + o.dlt).FindStringSubmatch(why)
	if command == nil || !strings.Contains(why, summary) {
		o.t.Fatalf("no command, or no %q, in %s", summary, why)
	}
	return strings.Fields(command[1])
}

func TestTopErrorIsThatOfWhatIsOutstanding(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 1)
	o.Produce(slices.Concat(o.failures(10, "card declined"), o.failures(20, "timeout"))...)
	server := o.watch()
	server.await(30, 0, "NotFound: timeout")

	o.run("replay", "--error", "timeout", "--execute").expect(0, "Replayed 20 of 20")
	server.await(10, 0, "NotFound: card declined")
	o.watch().await(10, 0, "NotFound: card declined")

	o.run("discard", "--reason", "refunded", "--execute").expect(0)
	server.await(0, 0, "")
}

func TestAdvisedCommandCoversWhatWasCounted(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 1)
	from := func(n int, topic, group string) (all []*kgo.Record) {
		for i := range n {
			about := wire.DeadLetter{Topic: topic, Group: group, Offset: int64(i), Error: "failed"}
			all = append(all, &kgo.Record{Topic: o.dlt, Headers: wire.DeadLetterHeaders([]kgo.RecordHeader{}, about)})
		}
		return all
	}
	o.Produce(slices.Concat(from(10, o.topic, o.group), from(7, o.topic, "billing"))...)
	o.expectCount(10, o.advisedFilter("10 dead letters are outstanding")...)

	o.Produce(slices.Concat(from(5, o.topic, ""), from(3, "a-topic-that-it-does-not-read", ""))...)
	filter := o.advisedFilter("15 dead letters are outstanding")
	o.expectCount(15, filter...)
	o.run("replay", append(filter, "--execute")...).expect(0, "Replayed 15 of 15")
	o.watch().await(0, 0, "")
	o.expectCount(10)

	o.run("show", "--or-no-group").expect(2, "--or-no-group requires --group")
	o.run("show", "--group", "misspelt", "--or-no-group").expect(2, `the group "misspelt" reads: it does not exist`)
}
