package collect

import (
	"context"
	"time"

	"github.com/keepup-kafka/keepup/internal/lag"
)

const bySearch = "found by a search by time, "

// searchByTime estimates what reading left unanswered. Each round asks one
// question of every partition, and each answer narrows all of its searches.
func (s *sweep) searchByTime(ctx context.Context, broker int32, logs []*partitionLog, progress func(int)) {
	now := time.Now()
	offsets, searches := map[*partitionLog][]int64{}, map[*partitionLog][]*lag.Search{}
	for _, l := range logs {
		offsets[l] = l.unanswered()
		for _, offset := range offsets[l] {
			searches[l] = append(searches[l], lag.NewSearch(offset, now))
		}
	}
	open := filter(logs, func(l *partitionLog) bool { return s.options.NoRead || l.unread != nil })
	for len(open) > 0 {
		questions := map[*partitionLog]int64{}
		asking := filter(open, func(l *partitionLog) (more bool) {
			questions[l], more = nextQuestion(searches[l])
			return more && l.err == nil
		})
		progress(len(open) - len(asking))
		open = asking
		when := func(l *partitionLog) int64 { return questions[l] }
		s.listOffsets(ctx, broker, open, readUncommitted, when, func(l *partitionLog, offset, timestamp int64) {
			for _, search := range searches[l] {
				search.Learn(questions[l], offset, timestamp)
			}
		})
	}
	for _, l := range filter(logs, func(l *partitionLog) bool { return l.err == nil }) {
		for i, offset := range offsets[l] {
			put(&l.readings, offset, &lag.Reading{Found: true, Offset: offset, Timestamp: searches[l][i].Timestamp(), Searched: bySearch + l.whyNotRead()})
		}
	}
}

func nextQuestion(searches []*lag.Search) (millis int64, more bool) {
	for _, search := range searches {
		if millis, more = search.Next(); more {
			break
		}
	}
	return millis, more
}
