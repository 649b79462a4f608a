package collect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/records"
	"github.com/keepup-kafka/keepup/internal/show"
)

const (
	// A partition is sampled when it has this backlog, and this many times the input of its median sibling.
	hotBacklog = 50
	hotRatio   = 1.5
	// hotExcess is the fewest offsets that it must have had beyond that sibling's. Fewer are chance.
	hotExcess = 10
	// Input is compared over at least and at most this many sweeps.
	minInputSweeps, maxInputSweeps = 3, 7

	samplesPerSweep = 4
	sampleEvery     = time.Minute
	sampleLifetime  = 5 * time.Minute
	sampleRecords   = 500
	sampleBytes     = 1 << 20
	sampledKeyBytes = 4096
	runnersUp       = 4
)

func (s *sweep) sampleKeys(ctx context.Context) {
	if s.options.NoRead {
		return
	}
	var hot []*partitionLog
	for siblings := range byTopic(s.sorted) {
		for _, l := range siblings {
			l.noteInput(s.time)
		}
		if !s.deniedRead(siblings[0].topic) {
			hot = append(hot, s.dueForSample(siblings)...)
		}
	}
	// They take turns, or the backlogs of stopped groups would have every sample.
	slices.SortStableFunc(hot, func(a, b *partitionLog) int {
		return cmp.Or(a.memory.keysDue.Compare(b.memory.keysDue), cmp.Compare(b.backlog(), a.backlog()))
	})
	var sampling sync.WaitGroup
	for _, l := range hot[:min(len(hot), samplesPerSweep)] {
		l.memory.keysDue = s.time.Add(sampleEvery)
		sampling.Go(func() { s.sample(ctx, l) })
	}
	sampling.Wait()
}

func (l *partitionLog) noteInput(now time.Time) {
	m := l.memory
	if m.keys != nil && now.Sub(m.keys.Time) > sampleLifetime {
		m.keys = nil
	}
	if l.bounds == nil { // a missed sweep would pass for twice the input
		m.recentEnds = m.recentEnds[:0]
		return
	}
	if len(m.recentEnds) == maxInputSweeps {
		m.recentEnds = slices.Delete(m.recentEnds, 0, 1)
	}
	m.recentEnds = append(m.recentEnds, l.bounds.End)
}

// input returns the offsets that arrive in a sweep, if they have been watched for long enough.
func (l *partitionLog) input() (perSweep float64, known bool) {
	ends := l.memory.recentEnds
	if len(ends) < minInputSweeps {
		return 0, false
	}
	return float64(ends[len(ends)-1]-ends[0]) / float64(len(ends)-1), true
}

// backlog returns the most offsets that any group has left.
func (l *partitionLog) backlog() (most int64) {
	for _, r := range l.readers {
		if from, needed := l.watched(r.group, r.position).ReadFrom(*l.bounds); needed {
			most = max(most, l.bounds.End-from)
		}
	}
	return most
}

func (s *sweep) dueForSample(siblings []*partitionLog) []*partitionLog {
	inputs := make([]float64, 0, len(siblings))
	for _, l := range siblings {
		if input, known := l.input(); known {
			inputs = append(inputs, input)
		}
	}
	if len(inputs) < 2 {
		return nil
	}
	slices.Sort(inputs)
	median := inputs[(len(inputs)-2)/2] // of the others, for any partition that lies above it
	return filter(siblings, func(l *partitionLog) bool {
		input, _ := l.input()
		excess := (input - median) * float64(len(l.memory.recentEnds)-1)
		return input > 0 && input >= hotRatio*median && excess >= hotExcess && !s.time.Before(l.memory.keysDue) && l.backlog() >= hotBacklog
	})
}

func (s *sweep) sample(ctx context.Context, l *partitionLog) {
	scanner := <-s.scanners
	defer func() { s.scanners <- scanner }()

	// Records from before the input rose would dilute the key that raised it.
	input, _ := l.input()
	from := max(l.bounds.Start, l.bounds.End-min(max(int64(2*input), hotBacklog), sampleRecords))
	answers, err := s.fetch(ctx, l.leader, readUncommitted, []fetchSpec{{l, from, sampleBytes}})
	if err != nil {
		return
	}
	s.noteDenial(l.topic, answerErr(answers[0]))
	if answerErr(answers[0]) != nil {
		return
	}
	sample, counts, top := lag.KeySample{Time: s.time}, map[string]int{}, ""
	_, err = scanner.Envelopes(answers[0], from, l.bounds.End, records.Parts{KeyBytes: sampledKeyBytes}, func(record records.Envelope) bool {
		sample.Records++
		if record.Key == nil {
			sample.Keyless++
			return true
		}
		key := string(record.Key)
		if counts[key]++; counts[key] > sample.TopRecords {
			top, sample.TopRecords = key, counts[key]
		}
		return true
	})
	if err != nil || sample.Records == 0 {
		return
	}
	sample.Distinct = len(counts)
	delete(counts, top)
	others := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	for _, key := range others[:min(len(others), runnersUp)] {
		sample.RunnersUp = append(sample.RunnersUp, lag.KeyCount{Key: s.keyText(key), Records: counts[key]})
	}
	sample.TopKey, l.memory.keys = s.keyText(top), &sample
}

func (s *sweep) keyText(key string) string {
	if s.options.RedactKeys {
		return ""
	}
	return show.Key(key)
}
