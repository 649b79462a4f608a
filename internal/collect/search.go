package collect

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/keepup-kafka/keepup/internal/lag"
)

const bySearch = "found by a search by time, "

// logSearch is the searches by time in one log. Each answer narrows all of them.
type logSearch struct {
	log *partitionLog
	// pending has the searches from the first that is unfinished.
	pending []*lag.Search
	err     error
}

func (t *logSearch) partitionLog() *partitionLog { return t.log }
func (t *logSearch) fail(err error)              { t.err = err }

// remote holds for any search of a tiered log: Kafka looks in the remote tier first, even for a record that is also local.
func (t *logSearch) remote() bool { return t.log.tiered() }

func (t *logSearch) active() bool { return len(t.pending) > 0 && t.err == nil && t.log.err == nil }

func (t *logSearch) question() int64 {
	millis, _ := t.pending[0].Next()
	return millis
}

func (t *logSearch) learn(offset, timestamp int64) {
	asked := t.question()
	for _, search := range t.pending {
		search.Learn(asked, offset, timestamp)
	}
	t.dropFinished()
}

func (t *logSearch) dropFinished() {
	for len(t.pending) > 0 && t.pending[0].Finished() {
		t.pending = t.pending[1:]
	}
}

// searchByTime gives a reading to each wanted offset of one broker's logs.
// A search that the deadline cuts short is unknown for now, and goes on in the next sweep.
func (s *sweep) searchByTime(ctx context.Context, broker int32, wanted map[*partitionLog][]int64, deadline time.Time) {
	now := time.Now()
	var tasks []*logSearch
	for _, l := range slices.SortedFunc(maps.Keys(wanted), compareLogs) {
		t := &logSearch{log: l}
		for _, offset := range wanted[l] {
			if l.memory.searches[offset] == nil {
				put(&l.memory.searches, offset, lag.NewSearch(offset, now))
			}
			t.pending = append(t.pending, l.memory.searches[offset])
		}
		t.dropFinished()
		tasks = append(tasks, t)
	}
	client := &searchClient{sweep: s, broker: broker}
	defer client.close()
	searcher := pacer[*logSearch]{sweep: s, broker: s.stateOf(broker), method: bySearching, deadline: deadline}
	searcher.request = func(ctx context.Context, tasks []*logSearch, timeout time.Duration) (int, *stallError) {
		return 0, s.searchRound(ctx, client, tasks, timeout)
	}
	searcher.run(ctx, tasks)
	for _, t := range tasks {
		for _, offset := range wanted[t.log] {
			t.conclude(offset)
		}
	}
}

// searchRound asks one question of every log.
func (s *sweep) searchRound(ctx context.Context, client *searchClient, tasks []*logSearch, timeout time.Duration) *stallError {
	unanswered := make(map[*partitionLog]*logSearch, len(tasks))
	for _, t := range tasks {
		unanswered[t.log] = t
	}
	logs := slices.SortedFunc(maps.Keys(unanswered), compareLogs)
	request := s.offsetsRequest(logs, readUncommitted, func(l *partitionLog) int64 { return unanswered[l].question() })
	response, err := client.ask(ctx, request, timeout)
	if stall, stalled := errors.AsType[*stallError](err); stalled {
		return stall
	}
	if err != nil {
		for _, l := range logs {
			l.err = err
		}
		return nil
	}
	for l, answer := range offsetAnswers(response, logs) {
		t := unanswered[l]
		if t == nil {
			continue
		}
		delete(unanswered, l)
		l.err = kerr.ErrorForCode(answer.ErrorCode)
		if l.err == nil {
			t.learn(answer.Offset, answer.Timestamp)
		}
		if !t.active() {
			s.countFinished(l)
		}
	}
	for l := range unanswered {
		l.err = errOmitted
	}
	return nil
}

func (t *logSearch) conclude(offset int64) {
	l := t.log
	if reading, finished := l.searched(offset); finished {
		put(&l.readings, offset, &reading)
	} else if t.err != nil {
		reason := "the record was not read, " + l.whyNotRead() + "; a search by time is unfinished, as " + explain(t.err)
		put(&l.readings, offset, &lag.Reading{Failed: reason})
	}
}

// searched returns the answer of a search that has finished, in this sweep or an earlier one.
func (l *partitionLog) searched(offset int64) (reading lag.Reading, finished bool) {
	search := l.memory.searches[offset]
	if search == nil || !search.Finished() {
		return reading, false
	}
	return lag.Reading{Found: true, Offset: offset, Timestamp: search.Timestamp(), Searched: bySearch + l.whyNotRead()}, true
}
