package demo

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	produceEvery = 500 * time.Millisecond
	// produceLinger puts all the records of one round in one request.
	produceLinger    = 10 * time.Millisecond
	keysPerPartition = 200
)

// feed is a steady source of records for one topic. Only the producing goroutine uses it.
type feed struct {
	topic topic
	// rate is in records a second, over all lanes.
	rate  func(elapsed time.Duration) float64
	value func(key string) any
	lanes []lane
}

// lane is a share of a feed that goes to one partition. Keys drawn at random from
// the whole topic would, over hours, leave some partitions' backlogs far above others'.
type lane struct {
	key  func() string
	owed float64 // records
	// Each lane swells and ebbs in its own time, which evens out.
	period, phase time.Duration
}

// newLane gives the same number the same swell in every run.
func newLane(number int, key func() string) lane {
	random := rand.New(rand.NewPCG(uint64(number), 0))
	period := 70*time.Second + time.Duration(random.Int64N(int64(90*time.Second)))
	// Owing a record from the start gives every partition a commit, and so a lag, at once.
	return lane{key: key, owed: 1 + random.Float64(), period: period, phase: time.Duration(random.Int64N(int64(period)))}
}

// evenLanes gives each partition a lane of the keys that hash to it.
func evenLanes(t topic, keyFormat string) []lane {
	keys := make([][]string, t.partitions)
	for i := range t.partitions * keysPerPartition {
		key := fmt.Sprintf(keyFormat, 10_000+i)
		partition := t.partitionOf(key)
		keys[partition] = append(keys[partition], key)
	}
	lanes := make([]lane, t.partitions)
	for i := range lanes {
		lanes[i] = newLane(i, func() string { return oneOf(keys[i]...) })
	}
	return lanes
}

// next returns the records of one round.
func (f *feed) next(elapsed time.Duration) (records []*kgo.Record, err error) {
	share := f.rate(elapsed) * produceEvery.Seconds() / float64(len(f.lanes))
	for i := range f.lanes {
		l := &f.lanes[i]
		for l.owed += share * wave(elapsed+l.phase, l.period, 0.1); l.owed >= 1; l.owed-- {
			key := l.key()
			value, err := json.Marshal(f.value(key))
			if err != nil {
				return nil, err
			}
			records = append(records, &kgo.Record{Topic: f.topic.name, Key: []byte(key), Value: value})
		}
	}
	return records, nil
}

// produce counts rounds and not time, so that a pause of the process is not followed by a burst.
func (s *Shop) produce(producer *kgo.Client) {
	defer producer.Close()
	ticker := time.NewTicker(produceEvery)
	defer ticker.Stop()
	for elapsed := time.Duration(0); s.ctx.Err() == nil; elapsed += produceEvery {
		var round []*kgo.Record
		for _, f := range s.feeds {
			records, err := f.next(elapsed)
			s.report("encode a record", err)
			round = append(round, records...)
		}
		s.report("produce", producer.ProduceSync(s.ctx, round...).FirstErr())
		select {
		case <-ticker.C:
		case <-s.ctx.Done():
		}
	}
}

// around is a rate that wanders by up to a sixth.
func around(rate float64) func(time.Duration) float64 {
	phase := rand.N(time.Hour)
	return func(elapsed time.Duration) float64 {
		return rate * wave(elapsed+phase, 7*time.Minute, 0.1) * wave(elapsed+phase, 83*time.Second, 0.06)
	}
}

// wave swings by depth around 1.
func wave(at, period time.Duration, depth float64) float64 {
	return 1 + depth*math.Sin(2*math.Pi*at.Seconds()/period.Seconds())
}

func oneOf[T any](choices ...T) T { return choices[rand.N(len(choices))] }

func newID(prefix string) string { return fmt.Sprintf("%s-%d", prefix, 1_000_000+rand.N(9_000_000)) }
