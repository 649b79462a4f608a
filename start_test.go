package keepup_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// expectHandled checks which records succeeded, by nameOf.
func (s *stage) expectHandled(want ...string) {
	s.t.Helper()
	_, handled := s.journal()
	var got []string
	for _, m := range handled {
		got = append(got, nameOf(m.Partition, m.Offset))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		s.t.Errorf("handled %v, want %v", got, want)
	}
}

func (s *stage) growTo(partitions int) {
	s.t.Helper()
	if grown, err := s.Admin.UpdatePartitions(s.t.Context(), partitions, s.topic); err != nil || grown.Error() != nil {
		s.t.Fatal(err, grown.Error())
	}
	testbed.Eventually(s.t, func() error {
		if ends, err := s.Admin.ListEndOffsets(s.t.Context(), s.topic); len(ends[s.topic]) < partitions || ends.Error() != nil {
			return fmt.Errorf("the ends are %v: %w", ends, err)
		}
		return nil
	})
}

func TestAddedPartitionIsReadFromItsStartUnderLatest(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, protocol keepup.Protocol) {
		t.Parallel()
		s := newStage(t, 1)
		s.send(0, "old")
		config := s.config(s.route(nil))
		config.Protocol = protocol
		config.StartAt = keepup.Latest
		first := s.run(config)
		s.awaitCommits(1)

		s.growTo(2)
		s.send(1, "a", "b")
		s.awaitCommits(1, 2)

		first.stop()
		s.growTo(3)
		s.send(2, "while it was down")
		s.run(config)
		s.awaitCommits(1, 2, 1)
		s.expectHandled(nameOf(1, 0), nameOf(1, 1), nameOf(2, 0))
	})
}

// onePartition assigns the same partition to every member, and no other.
type onePartition struct {
	kgo.GroupBalancer
	topic string
	index int32
}

func (o onePartition) ParseSyncAssignment([]byte) (map[string][]int32, error) {
	return map[string][]int32{o.topic: {o.index}}, nil
}

// The members of a new group start one after another. The first one's commit must not make the other partitions look added.
func TestLatestHoldsForEveryPartitionOfANewGroup(t *testing.T) {
	t.Parallel()
	s := newStage(t, 2)
	s.send(0, "old")
	s.send(1, "old")
	config := s.config(s.route(nil))
	config.StartAt = keepup.Latest
	for range 2 { // the second owner of partition 0 must pass on what the first one knew
		config.Balancers = []kgo.GroupBalancer{onePartition{kgo.RangeBalancer(), s.topic, 0}}
		m := s.run(config)
		awaitEvent(m, func(e keepup.CommitEvent) bool { return len(e.Offsets) == 1 })
		m.stop()
	}

	config.Balancers = nil
	s.run(config)
	s.awaitCommits(1, 1)
	s.expectHandled()
}

func TestStartTime(t *testing.T) {
	t.Parallel()
	s := newStage(t, 3)
	s.Produce(slices.Concat(
		testbed.Records(s.topic, 0, 2, testbed.Ago(3*time.Hour)),
		testbed.Records(s.topic, 0, 2, testbed.Ago(time.Hour)),
		testbed.Records(s.topic, 1, 2, testbed.Ago(3*time.Hour)),
	)...)
	config := s.config(s.route(nil))
	config.StartTime = testbed.Ago(2 * time.Hour)
	first := s.run(config)
	s.awaitCommits(4, 2, 0)
	first.stop()

	s.send(1, "a")
	s.run(config)
	s.awaitCommits(4, 3, 0)
	s.expectHandled(nameOf(0, 2), nameOf(0, 3), nameOf(1, 2))
}

// logBook is a log that a test can read while it is written.
type logBook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBook) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBook) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), text)
}

func TestOnlyAStartWithNoCommitIsLogged(t *testing.T) {
	t.Parallel()
	s := newStage(t, 2)
	log := &logBook{}
	config := s.config(s.route(nil))
	config.Logger = slog.New(slog.NewTextHandler(log, nil))
	for range 2 {
		m := s.run(config)
		awaitEvent(m, func(e keepup.CommitEvent) bool { return len(e.Offsets) == 2 })
		m.stop()
		if n := log.count("has no commit"); n != 1 {
			t.Errorf("logged %d times", n)
		}
	}
}

// loseCommits leaves the group as it is once its commits have expired.
func (s *stage) loseCommits() {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		_, err := s.Admin.DeleteGroup(s.t.Context(), s.group)
		return err
	})
}

func (s *stage) expectLostCommits(config keepup.Config, evidence string) {
	s.t.Helper()
	err := s.run(config).awaitEnd()
	if err == nil || !strings.Contains(err.Error(), evidence) || !strings.Contains(err.Error(), "Config.AllowLostCommits") {
		s.t.Fatalf("Run returned %v", err)
	}
}

func TestDeadLetterShowsThatCommitsWereLost(t *testing.T) {
	t.Parallel()
	s := newStage(t, 1)
	s.send(0, "bad", "good")
	config := s.config(s.route(func(_ context.Context, m message) error {
		if string(m.Key) == "bad" {
			return keepup.Permanent(errDown)
		}
		return nil
	}))
	first := s.run(config)
	s.awaitCommits(2)
	first.stop()
	s.loseCommits()

	config.StartAt = keepup.Latest
	s.expectLostCommits(config, s.topic+"-dlt")

	other := config
	other.Group = testbed.Name("group")
	s.run(other).awaitOwning(1) // the letter does not name this group

	config.AllowLostCommits = true
	s.run(config)
	s.awaitCommits(2)
}

func TestDeadLetterOfADeletedTopicShowsNothing(t *testing.T) {
	t.Parallel()
	s := newStage(t, 1)
	s.send(0, "bad")
	config := s.config(s.route(func(context.Context, message) error { return keepup.Permanent(errDown) }))
	first := s.run(config)
	s.awaitCommits(1)
	first.stop()
	if _, err := s.Admin.DeleteTopic(t.Context(), s.topic); err != nil {
		t.Fatal(err)
	}
	s.CreateTopic(s.topic, 1)
	s.loseCommits()

	s.run(config)
	s.awaitCommits(0)
}

func TestTransactionShowsThatCommitsWereLost(t *testing.T) {
	testbed.NeedApache(t, "kfake lists a finished transaction as Empty")
	t.Parallel()
	p := newPipeline(t, testbed.Kafka(t), 1)
	p.send(0, "a", "b")
	config := p.config(p.transform(nil))
	config.InstanceID = "one"
	first := p.run(config)
	p.awaitCommits(2)
	first.stop()
	p.removeStaticMember("one")
	p.loseCommits()

	for range 2 { // a refused start must leave the evidence for the next
		p.expectLostCommits(config, p.group+"/one")
	}

	p.Commit(p.group, p.topic, 2)
	p.send(0, "c")
	p.run(config)
	p.awaitCommits(3)
	p.expectOutputs([]int64{3})
}

func (s *stage) removeStaticMember(instanceID string) {
	s.t.Helper()
	request := kmsg.NewPtrLeaveGroupRequest()
	request.Group = s.group
	request.Members = []kmsg.LeaveGroupRequestMember{{InstanceID: &instanceID}}
	if _, err := request.RequestWith(s.t.Context(), s.Client()); err != nil {
		s.t.Fatal(err)
	}
}

// Kafka deletes a topic's commits with the topic, and keeps the transactional id.
func TestTransformStartsOnARecreatedTopicThatIsStillEmpty(t *testing.T) {
	testbed.NeedApache(t, "kfake lists a finished transaction as Empty")
	t.Parallel()
	p := newPipeline(t, testbed.Kafka(t), 1)
	p.send(0, "a", "b")
	config := p.config(p.transform(nil))
	first := p.run(config)
	p.awaitCommits(2)
	first.stop()
	if _, err := p.Admin.DeleteTopic(t.Context(), p.topic); err != nil {
		t.Fatal(err)
	}
	p.CreateTopic(p.topic, 1)
	p.loseCommits()

	p.run(config)
	p.awaitCommits(0)
}
