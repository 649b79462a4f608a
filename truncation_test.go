package keepup_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// finishAllBut runs a member until every one of 200 records is done except one, which is then the group's commit.
func (s *stage) finishAllBut(offset int64) kadm.Offset {
	s.t.Helper()
	route := s.route(newGate(s.t).holding(atOffset(offset)))
	route.Timeout = time.Hour
	config := s.config(route)
	config.DrainTimeout = time.Millisecond
	m := s.run(config)
	s.awaitNote(func(n *wire.Note) bool { return n.Offset == offset && n.DoneCount == 199-offset })
	m.stop()
	fetched, err := s.Admin.FetchOffsets(s.t.Context(), s.group)
	if err != nil {
		s.t.Fatal(err)
	}
	commit, _ := fetched.Lookup(s.topic, 0)
	return commit.Offset
}

func span(from, to int64) (offsets []int64) {
	for offset := from; offset < to; offset++ {
		offsets = append(offsets, offset)
	}
	return offsets
}

// A member read 200 records. The log was then cut to 100, and a new leader wrote more.
var truncations = map[string]struct {
	commit, end int64
	handled     []int64
	loss        keepup.LossEvent
}{
	"refilled past the note":    {50, 250, append(span(100, 250), 50), keepup.LossEvent{From: 100, To: 200, Truncated: true}},
	"not refilled":              {50, 100, []int64{50}, keepup.LossEvent{From: 100, To: 200, Truncated: true}},
	"cut from below the commit": {150, 250, span(100, 250), keepup.LossEvent{From: 100, To: 150, Truncated: true}},
	"ending below the commit":   {150, 120, span(100, 120), keepup.LossEvent{From: 100, To: 150, Truncated: true}},
}

func (s *stage) expectRecoveryFrom(truncation string) {
	s.t.Helper()
	want := truncations[truncation]
	next := &stage{Cluster: s.Cluster, t: s.t, topic: s.topic, group: s.group, busy: map[string]bool{}}
	m := next.run(next.config(next.route(nil)))
	next.awaitJournal(0, len(want.handled))
	next.awaitCommits(want.end)
	m.stop()
	_, handled := next.journal()
	if got := slices.Sorted(slices.Values(offsetsOf(handled))); !slices.Equal(got, slices.Sorted(slices.Values(want.handled))) {
		s.t.Errorf("%s: handled %v", truncation, got)
	}
	want.loss.Topic = s.topic
	if got := eventsOf[keepup.LossEvent](m); !slices.Equal(got, []keepup.LossEvent{want.loss}) {
		s.t.Errorf("%s: losses %+v, want %+v", truncation, got, want.loss)
	}
}

func (s *stage) changeLeader() {
	s.t.Helper()
	if err := s.Fake.MoveTopicPartition(s.topic, 0, (s.Fake.LeaderFor(s.topic, 0)+1)%3); err != nil {
		s.t.Fatal(err)
	}
}

// The embedded broker cannot truncate, so the commit is moved to a second topic that looks as the first would afterwards.
func TestRecordsWrittenAfterASimulatedTruncationAreHandled(t *testing.T) {
	t.Parallel()
	for name, c := range truncations {
		t.Run(name, func(t *testing.T) {
			before := stageOn(t, testbed.Fake(t), 1)
			before.send(0, cycle(200, 200)...)
			commit := before.finishAllBut(c.commit)

			after := stageOn(t, before.Cluster, 1)
			after.send(0, cycle(100, 100)...)
			after.changeLeader()
			after.send(0, cycle(int(c.end-100), 200)...)
			commit.Topic = after.topic
			after.CommitOffsets(after.group, kadm.OffsetsList{commit}.Offsets())
			after.expectRecoveryFrom(name)
		})
	}
}

func TestRecordsWrittenAfterAPowerCutAreHandled(t *testing.T) {
	kafka := testbed.Dedicated(t, testbed.ApacheOptions{Properties: []string{"broker.session.timeout.ms=3000", "broker.heartbeat.interval.ms=300"}})
	segmentOf := func(s *stage) string {
		return filepath.Join(kafka.Apache.LogDir(1), s.topic+"-0", "00000000000000000000.log")
	}
	stages := map[string]*stage{}
	flushed := map[*stage]int64{}
	for name, c := range truncations {
		s := stageOn(t, kafka, 1)
		s.send(0, cycle(200, 200)[:100]...)
		segment, err := os.Stat(segmentOf(s))
		if err != nil {
			t.Fatal(err)
		}
		s.send(0, cycle(200, 200)[100:]...)
		s.finishAllBut(c.commit)
		stages[name] = s
		flushed[s] = segment.Size()
	}

	kafka.Apache.Node(1).Kill()
	for s, size := range flushed {
		if err := os.Truncate(segmentOf(s), size); err != nil {
			t.Fatal(err)
		}
	}
	if err := kafka.Apache.Restart(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	for name, s := range stages {
		s.send(0, cycle(int(truncations[name].end-100), 200)...)
		s.expectRecoveryFrom(name)
	}
}

func TestNoteThatSpansAChangeOfLeaderRepeatsNothing(t *testing.T) {
	t.Parallel()
	s := stageOn(t, testbed.Fake(t), 1)
	s.send(0, cycle(200, 200)[:100]...)
	s.changeLeader()
	s.send(0, cycle(200, 200)[100:]...)
	if commit := s.finishAllBut(50); commit.LeaderEpoch != 0 {
		t.Errorf("the commit has the epoch %d", commit.LeaderEpoch)
	}
	s.changeLeader()
	s.send(0, "later")

	m := s.run(s.config(s.route(nil)))
	s.expectEachOnceInOrder(201)
	if losses := eventsOf[keepup.LossEvent](m); len(losses) > 0 {
		t.Errorf("losses %v", losses)
	}
}

// A commit that was copied from another cluster can have an epoch that this one has never had.
func TestCommitPastTheEndWithAnUnknownEpochResumesAtTheEnd(t *testing.T) {
	t.Parallel()
	s := newStage(t, 1)
	s.send(0, "a", "b")
	s.CommitOffsets(s.group, kadm.OffsetsList{{Topic: s.topic, At: 7, LeaderEpoch: 40}}.Offsets())
	m := s.run(s.config(s.route(nil)))
	awaitEvent(m, func(e keepup.LossEvent) bool { return e.DivergenceUnknown && e.From == 2 && e.To == 7 })
	s.send(0, "c")
	s.awaitCommits(3)
	s.expectHandled(nameOf(0, 2))
}

// A consumer that read uncommitted records can leave a commit that is past the last stable offset, and still in the log.
func TestCommitInsideAnOpenTransactionIsNoLoss(t *testing.T) {
	t.Parallel()
	s := newStage(t, 1)
	s.Begin(testbed.Records(s.topic, 0, 3, time.Now())...)
	s.Commit(s.group, s.topic, 2)
	m := s.run(s.config(s.route(nil)))
	saved := awaitEvent(m, func(e keepup.CommitEvent) bool { return len(e.Offsets) > 0 })
	if offset := saved.Offsets[keepup.TopicPartition{Topic: s.topic}]; offset != 2 {
		t.Errorf("committed %d", offset)
	}
}

func TestCommitPastTheEndIsCheckedOnceItsLeaderAnswers(t *testing.T) {
	t.Parallel()
	s := stageOn(t, testbed.Fake(t), 2)
	s.send(0, "a", "b")
	s.send(1, "a", "b")
	s.Commit(s.group, s.topic, 7, 1)
	fault := s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.LeaderNotAvailable, Count: -1})
	m := s.run(s.config(s.route(nil)))
	m.awaitOwning(2)

	fault.Remove()
	awaitEvent(m, func(e keepup.LossEvent) bool { return e.DivergenceUnknown && e.From == 2 && e.To == 7 })
	s.send(0, "c")
	s.awaitCommits(3, 2)
	s.expectHandled(nameOf(0, 2), nameOf(1, 1))
}

// The leader gives the last stable offset, and then fails to say whether the commit is also past the high watermark.
func TestCommitPastTheEndWaitsForTheHighWatermark(t *testing.T) {
	t.Parallel()
	s := stageOn(t, testbed.Fake(t), 1)
	s.send(0, "a", "b")
	s.Commit(s.group, s.topic, 7)
	fault := s.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.LeaderNotAvailable, Count: -1, When: func(request kmsg.Request) bool {
		return request.(*kmsg.ListOffsetsRequest).IsolationLevel == 0
	}})
	m := s.run(s.config(s.route(nil)))
	m.awaitOwning(1)

	fault.Remove()
	if loss := awaitEvent(m, func(keepup.LossEvent) bool { return true }); !loss.DivergenceUnknown {
		t.Fatalf("reported %+v", loss)
	}
	s.send(0, "c")
	s.awaitCommits(3)
	s.expectHandled(nameOf(0, 2))
}
