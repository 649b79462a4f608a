package keepup_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/internal/wire"
)

func (s *stage) commitWith(offset int64, metadata string) {
	var commits kadm.Offsets
	commits.Add(kadm.Offset{Topic: s.topic, At: offset, LeaderEpoch: -1, Metadata: metadata})
	s.CommitOffsets(s.group, commits)
}

func (s *stage) deleteBefore(offset int64) {
	var offsets kadm.Offsets
	offsets.AddOffset(s.topic, 0, offset, -1)
	if deleted, err := s.Admin.DeleteRecords(s.t.Context(), offsets); err != nil || deleted.Error() != nil {
		s.t.Fatal(err, deleted.Error())
	}
}

func TestWhereConsumptionResumes(t *testing.T) {
	note := func(offset int64, done ...wire.Range) string {
		return (&wire.Note{Offset: offset, Done: done}).Encode(wire.MaxNoteSize)
	}
	saved := note(1, wire.Range{From: 2, To: 4})
	for name, c := range map[string]struct {
		commit, start int64
		metadata      string
		handled       []int64
		loss          *keepup.LossEvent
	}{
		"finished work is skipped":     {commit: 1, metadata: saved, handled: []int64{1, 4}},
		"foreign metadata":             {commit: 3, metadata: "AQAAAYk=", handled: []int64{3, 4}},
		"truncated metadata":           {commit: 1, metadata: saved[:len(saved)-2], handled: []int64{1, 2, 3, 4}},
		"the group was rewound":        {commit: 0, metadata: saved, handled: []int64{0, 1, 2, 3, 4}},
		"the note outruns the log":     {commit: 2, metadata: note(2, wire.Range{From: 3, To: 9}), handled: []int64{2, 3, 4}, loss: &keepup.LossEvent{From: 5, To: 9, Truncated: true}},
		"the unfinished one is gone":   {commit: 1, start: 2, metadata: saved, handled: []int64{4}, loss: &keepup.LossEvent{From: 1, To: 2}},
		"retention passed the commit":  {commit: 1, start: 3, handled: []int64{3, 4}, loss: &keepup.LossEvent{From: 1, To: 3}},
		"the commit is past the end":   {commit: 50, loss: &keepup.LossEvent{From: 5, To: 50, Truncated: true, DivergenceUnknown: true}},
		"no commit, and an aged start": {commit: -1, start: 4, handled: []int64{4}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 1)
			s.send(0, cycle(5, 1)...)
			s.deleteBefore(c.start)
			if c.commit >= 0 {
				s.commitWith(c.commit, c.metadata)
			}
			m := s.run(s.config(s.route(nil)))

			s.awaitCommits(5)
			if _, handled := s.journal(); !slices.Equal(offsetsOf(handled), c.handled) {
				t.Errorf("handled %v, want %v", offsetsOf(handled), c.handled)
			}
			var want []keepup.LossEvent
			if c.loss != nil {
				c.loss.Topic = s.topic
				want = append(want, *c.loss)
				awaitEvent(m, func(keepup.LossEvent) bool { return true })
			}
			if got := eventsOf[keepup.LossEvent](m); !slices.Equal(got, want) {
				t.Errorf("losses %v, want %v", got, want)
			}
		})
	}
}

func TestStartAtLatestIsSavedBeforeAnyRecord(t *testing.T) {
	s := newStage(t, 1)
	s.send(0, "old", "old")
	config := s.config(s.route(nil))
	config.StartAt, config.CommitInterval = keepup.Latest, time.Hour
	first := s.run(config)
	s.awaitCommits(2)
	first.stop()

	s.send(0, "while it was down")
	s.run(config)
	s.awaitJournal(1, 1)
	if _, handled := s.journal(); handled[0].Offset != 2 {
		t.Errorf("handled %v", offsetsOf(handled))
	}
}

func TestRetentionOvertakingARunningConsumerIsReported(t *testing.T) {
	s := newStage(t, 1)
	s.send(0, "a")
	gate := newGate(t)
	config := s.config(s.route(gate.holding(atOffset(0))))
	config.Buffer.MaxBytes = 2 // one record at a time
	m := s.run(config)
	s.awaitJournal(1, 0)
	s.send(0, cycle(9, 1)...)
	s.deleteBefore(6)
	gate.open()

	s.awaitCommits(10)
	_, handled := s.journal()
	lost := awaitEvent(m, func(keepup.LossEvent) bool { return true })
	// The client may have fetched one more before the deletion.
	if int64(len(handled))+lost.To-lost.From != 10 || lost.To != 6 {
		t.Errorf("handled %v, lost %+v", offsetsOf(handled), lost)
	}
}

func TestNoteThatDoesNotFitRepeatsOnlyTheTail(t *testing.T) {
	test := func(t *testing.T, s *stage, records int) {
		s.send(0, cycle(records, 2)...)
		gate := newGate(t)
		route := s.route(gate.holding(func(m message) bool { return m.Offset%2 == 0 }))
		route.Timeout = time.Hour
		config := s.config(route)
		config.DrainTimeout, config.Buffer.MaxRecords = time.Millisecond, 4*records
		first := s.run(config)
		saved := s.awaitNote(func(n *wire.Note) bool { return n.DoneCount == int64(records/2) }).Done
		first.stop()
		if len(saved) == 0 || len(saved) >= records/2 {
			t.Fatalf("%d of %d finished offsets were saved", len(saved), records/2)
		}

		var repeats []int64
		config.Routes = []keepup.Route{s.route(func(_ context.Context, m message) error {
			if m.Offset%2 == 1 {
				repeats = append(repeats, m.Offset)
			}
			return nil
		})}
		second := s.run(config)
		s.awaitCommits(int64(records))
		second.stop()
		if len(repeats) != records/2-len(saved) || repeats[0] != saved[len(saved)-1].To+1 {
			t.Errorf("%d repeats from %d, after %d were saved", len(repeats), repeats[0], len(saved))
		}
	}
	t.Run("default limit", func(t *testing.T) { test(t, newStage(t, 1), 30_000) })
	t.Run("a broker with a lower limit", func(t *testing.T) {
		test(t, stageOn(t, testbed.Dedicated(t, testbed.ApacheOptions{Properties: []string{"offset.metadata.max.bytes=300"}}), 1), 4000)
	})
}
