package dlt

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/logs"
	"github.com/keepup-kafka/keepup/internal/wire"
)

const concurrentLooks = 8

var (
	usualName = regexp.MustCompile(`(?i)(^|[-._])(dl[tq]|dead[-._]?letters?([-._]?(queue|topic))?)($|[-._])`)
	// Spring's retry topics carry the same headers, and empty themselves.
	retryName = regexp.MustCompile(`(?i)[-._]retry([-._]\d+)*$`)
)

// Found is the result of a search for dead-letter topics.
type Found struct {
	Names []string
	// Unseen counts the topics of other names that could not be looked into.
	Unseen int
}

// Find returns the dead-letter topics among the selected: those named in full, those with a usual name or a ledger,
// and those whose latest record says that it failed in another topic.
func Find(ctx context.Context, cluster logs.Cluster, selected lag.Selector) (Found, error) {
	found := Found{Names: slices.Clone(selected.Names())}
	if !selected.Open() {
		return found, nil
	}
	all, err := cluster.Topics(ctx)
	if err != nil {
		return Found{}, err
	}
	exists := map[string]bool{}
	for _, t := range all {
		exists[t.Name] = true
	}
	var doubtful []*logs.Topic
	for _, t := range all {
		switch {
		case !selected.Matches(t.Name) || ledger.IsTopic(t.Name):
		case usualName.MatchString(t.Name) || exists[ledger.TopicFor(t.Name)]:
			found.Names = append(found.Names, t.Name)
		case !retryName.MatchString(t.Name):
			doubtful = append(doubtful, t)
		}
	}
	found.lookInto(ctx, cluster, doubtful)
	found.Names = slices.Compact(slices.Sorted(slices.Values(found.Names)))
	return found, ctx.Err()
}

func (f *Found) lookInto(ctx context.Context, cluster logs.Cluster, topics []*logs.Topic) {
	cluster.Measure(ctx, topics...)
	ctx, cancel := context.WithTimeout(ctx, 4*cluster.Timeout)
	defer cancel()
	var mu sync.Mutex
	var looking sync.WaitGroup
	permits := make(chan struct{}, concurrentLooks)
	for _, t := range topics {
		permits <- struct{}{}
		looking.Go(func() {
			defer func() { <-permits }()
			dead, err := holdsDeadLetters(ctx, cluster, t)
			mu.Lock()
			defer mu.Unlock()
			if dead {
				f.Names = append(f.Names, t.Name)
			} else if err != nil {
				f.Unseen++
			}
		})
	}
	looking.Wait()
}

var errSeen = errors.New("one record is enough")

func holdsDeadLetters(ctx context.Context, cluster logs.Cluster, t *logs.Topic) (dead bool, err error) {
	number := slices.IndexFunc(t.Partitions, func(p logs.Partition) bool { return p.Stable > p.Start })
	if number < 0 {
		return false, t.Err
	}
	p, reader := t.Partitions[number], cluster.Reader(t, int32(number))
	reader.Uncommitted, reader.MaxBytes = true, 1
	const recordAndMarker = 2
	err = reader.Each(ctx, max(p.Start, p.Stable-recordAndMarker), p.Stable, func(record *kgo.Record) error {
		about, _ := wire.ReadDeadLetter(record.Headers)
		dead = about.Topic != "" && about.Topic != t.Name // one that was put back by hand names its own topic
		return errSeen
	})
	if errors.Is(err, errSeen) {
		err = nil
	}
	return dead, err
}
