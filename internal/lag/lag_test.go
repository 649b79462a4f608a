package lag_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

var now = time.Date(2027, 1, 5, 10, 0, 0, 0, time.UTC)

func TestMeasure(t *testing.T) {
	log := lag.Bounds{Start: 10, LastStable: 100, End: 100}
	aged := func(age time.Duration) lag.Reading {
		return lag.Reading{Found: true, Offset: 50, Timestamp: now.Add(-age).UnixMilli()}
	}
	const unknown = -1
	for name, c := range map[string]struct {
		position      lag.Position
		reading       lag.Reading
		seconds       float64
		offsets, lost int64
		precision     lag.Precision
	}{
		"waiting":                     {lag.Position{Commit: 50}, aged(1204200 * time.Millisecond), 1204.2, 50, 0, lag.Exact},
		"written during the sweep":    {lag.Position{Commit: 50}, aged(-time.Second), 0, 50, 0, lag.Exact},
		"clock a little ahead":        {lag.Position{Commit: 50}, aged(-4 * time.Second), 0, 50, 0, lag.Estimated},
		"clock far ahead":             {lag.Position{Commit: 50}, aged(-time.Minute), unknown, 50, 0, lag.Unknown},
		"read failed":                 {lag.Position{Commit: 4}, lag.Reading{Failed: "why"}, unknown, 90, 6, lag.Unknown},
		"share, start offset trails":  {lag.Position{Commit: 0, Share: true}, lag.Reading{}, 0, 0, 0, lag.Exact},
		"share, overtaken":            {lag.Position{Commit: 0, Share: true, ShareLag: 95}, aged(time.Minute), 60, 95, 5, lag.Estimated},
		"share, broker gives no lag":  {lag.Position{Commit: 50, Share: true, ShareLag: -1}, lag.Reading{}, unknown, unknown, 0, lag.Unknown},
		"share, nothing handed out":   {lag.Position{Commit: -1, Share: true, ShareLag: -1}, lag.Reading{}, unknown, 90, 0, lag.Unknown},
		"share, a marker comes last":  {lag.Position{Commit: 50, Share: true, ShareLag: 1}, lag.Reading{}, unknown, 1, 0, lag.Unknown},
		"share, only markers waiting": {lag.Position{Commit: 99, Share: true, ShareLag: 1}, lag.Reading{}, 0, 1, 0, lag.Exact},
	} {
		var p lag.Partition
		p.Measure(lag.Evidence{Position: c.position, Log: log, Reading: c.reading, Now: now, ReadBy: now.Add(2 * time.Second)})
		if or(p.LagSeconds, unknown) != c.seconds || or(p.LagOffsets, unknown) != c.offsets || *p.LostOffsets != c.lost ||
			p.Precision != c.precision || (p.Reason == "") != (c.precision == lag.Exact) {
			t.Errorf("%s: got %v s, %d offsets, %d lost, %s (%s)", name, or(p.LagSeconds, unknown), or(p.LagOffsets, unknown), *p.LostOffsets, p.Precision, p.Reason)
		}
	}
}

func or[T any](pointer *T, otherwise T) T {
	if pointer == nil {
		return otherwise
	}
	return *pointer
}

func TestStatusNeverCallsUnknownOK(t *testing.T) {
	quick, slow, unknown := lag.Partition{LagSeconds: new(1.0)}, lag.Partition{LagSeconds: new(600.0)}, lag.Partition{}
	for name, c := range map[string]struct {
		group lag.Group
		want  lag.Status
	}{
		"within the limit":       {lag.Group{Partitions: []lag.Partition{quick}}, lag.StatusOK},
		"over":                   {lag.Group{Partitions: []lag.Partition{quick, slow}}, lag.StatusBehind},
		"over and unknown":       {lag.Group{Partitions: []lag.Partition{unknown, slow}}, lag.StatusBehind},
		"within and unknown":     {lag.Group{Partitions: []lag.Partition{quick, unknown}}, lag.StatusUnknown},
		"partitions are missing": {lag.Group{Partitions: []lag.Partition{quick}, Reason: "denied"}, lag.StatusUnknown},
		"no partitions":          {lag.Group{}, lag.StatusUnknown},
		"at least a little":      {lag.Group{Partitions: []lag.Partition{{LowerBound: true, LagSeconds: new(1.0)}}}, lag.StatusUnknown},
		"at least too much":      {lag.Group{Partitions: []lag.Partition{{LowerBound: true, LagSeconds: new(600.0)}}}, lag.StatusBehind},
		"abandoned":              {lag.Group{Partitions: []lag.Partition{quick, {Abandoned: true}, {Abandoned: true, LagSeconds: new(600.0)}}}, lag.StatusOK},
		"perhaps only a marker":  {lag.Group{Partitions: []lag.Partition{{MaybeMarker: true, LagSeconds: new(600.0)}}}, lag.StatusUnknown},
	} {
		c.group.Summarize()
		snapshot := lag.Snapshot{Groups: []lag.Group{c.group}}
		if got := snapshot.Status(time.Minute); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
		if snapshot.Errors = []lag.Error{{}}; snapshot.Status(time.Minute) == lag.StatusOK {
			t.Errorf("%s: ok in spite of an error", name)
		}
	}
}

func TestSearchFindsTheRunningMaximum(t *testing.T) {
	testbed.Property(t, func(t *rapid.T) {
		span := rapid.SampledFrom([]int64{1000, 3_600_000, 400 * 86_400_000}).Draw(t, "span")
		log := rapid.SliceOfN(rapid.Int64Range(now.UnixMilli()-span, now.UnixMilli()), 1, 200).Draw(t, "timestamps")
		if rapid.Bool().Draw(t, "in order") {
			slices.Sort(log)
		}
		offsets := rapid.SliceOfN(rapid.IntRange(0, len(log)-1), 1, 3).Draw(t, "offsets")
		var searches []*lag.Search
		for _, offset := range offsets {
			searches = append(searches, lag.NewSearch(int64(offset), now))
		}
		for i, search := range searches {
			for rounds := 0; ; rounds++ {
				asked, more := search.Next()
				if !more {
					break
				}
				if rounds > 24 {
					t.Fatal("too many rounds")
				}
				offset, timestamp := slices.IndexFunc(log, func(stamp int64) bool { return stamp >= asked }), int64(-1)
				if offset >= 0 {
					timestamp = log[offset]
				}
				for _, each := range searches {
					each.Learn(asked, int64(offset), timestamp)
				}
			}
			want := slices.Max(log[:offsets[i]+1])
			if early := want - search.Timestamp(); early < 0 || early > max(200, (now.UnixMilli()-want)/1000) {
				t.Fatalf("offset %d: got %d, want %d", offsets[i], search.Timestamp(), want)
			}
		}
	})
}

func TestSearchStaysNearTheAgeOfItsOffset(t *testing.T) {
	// One record a minute for a year, of which all but the last hours may be in a remote tier.
	const minutesInAYear = 365 * 24 * 60
	start := now.Add(-minutesInAYear * time.Minute).UnixMilli()
	for _, age := range []int64{1, 14, 32, 600} {
		search := lag.NewSearch(minutesInAYear-age, now)
		for asked, more := search.Next(); more; asked, more = search.Next() {
			if minutesBack := (now.UnixMilli() - asked) / 60_000; minutesBack > 5*age {
				t.Fatalf("for a record of %d minutes ago it asked about %d minutes ago", age, minutesBack)
			}
			offset := (asked - start + 59_999) / 60_000
			search.Learn(asked, offset, start+offset*60_000)
		}
		if want := now.UnixMilli() - age*60_000; search.Timestamp() != want {
			t.Errorf("%d minutes ago: got %d, want %d", age, search.Timestamp(), want)
		}
	}
}

func TestSearchEndsWhenAnswersAreStampedTooEarly(t *testing.T) {
	// This broker answers with the start of the batch that holds the time.
	first, last := now.Add(-time.Hour).UnixMilli(), now.Add(-time.Minute).UnixMilli()
	search := lag.NewSearch(50, now)
	for range 20 {
		asked, more := search.Next()
		if !more {
			if early := last - search.Timestamp(); early < 0 || early > 200 {
				t.Errorf("got %d, want the batch's last time, %d", search.Timestamp(), last)
			}
			return
		}
		if asked <= last {
			search.Learn(asked, 0, first)
		} else {
			search.Learn(asked, -1, -1)
		}
	}
	t.Error("the search does not end")
}

func TestTimelineBoundsEveryArrival(t *testing.T) {
	testbed.Property(t, func(t *rapid.T) {
		var timeline lag.Timeline
		var arrivals []time.Time
		clock := now
		timeline.Observe(0, clock, clock)
		for _, count := range rapid.SliceOfN(rapid.IntRange(0, 3), 100, 400).Draw(t, "records between sweeps") {
			arrivals = append(arrivals, slices.Repeat([]time.Time{clock.Add(3 * time.Second)}, count)...)
			clock = clock.Add(10 * time.Second)
			timeline.Observe(int64(len(arrivals)), clock, clock.Add(time.Second))
		}
		for offset, arrived := range arrivals {
			after, by := timeline.Arrival(int64(offset))
			if after.After(arrived) || by.Before(arrived) || by.Sub(after) > 11*time.Second+clock.Sub(arrived)/2 {
				t.Fatalf("offset %d arrived %s ago, got between %s and %s", offset, clock.Sub(arrived), clock.Sub(after), clock.Sub(by))
			}
		}
	})
}

func TestTimelineAndRecordAgreeWithinTheStatedError(t *testing.T) {
	testbed.Property(t, func(t *rapid.T) {
		var timeline lag.Timeline
		var stamps []int64
		clock, skew := now, time.Duration(rapid.IntRange(-4, 4).Draw(t, "producer's skew"))*time.Second
		timeline.Observe(0, clock, clock)
		for _, count := range rapid.SliceOfN(rapid.IntRange(1, 4), 2, 200).Draw(t, "records between sweeps") {
			for i := range count {
				stamps = append(stamps, clock.Add(time.Duration(i)*3*time.Second+skew).UnixMilli())
			}
			clock = clock.Add(10 * time.Second)
			timeline.Observe(int64(len(stamps)), clock, clock)
			for offset := len(stamps) - count; offset < len(stamps); offset++ {
				timeline.Compare(int64(offset), stamps[offset])
			}
		}
		offset, end := rapid.Int64Range(0, int64(len(stamps)-1)).Draw(t, "commit"), int64(len(stamps))
		measure := func(r lag.Reading) (p lag.Partition) {
			r.Found, r.Offset = true, offset
			p.Measure(lag.Evidence{Position: lag.Position{Commit: offset}, Log: lag.Bounds{LastStable: end, End: end}, Reading: r, Timeline: &timeline, Now: clock, ReadBy: clock})
			return p
		}
		read, timed := measure(lag.Reading{Timestamp: stamps[offset]}), measure(lag.Reading{Timed: "why"})
		if jump := math.Abs(*read.LagSeconds - *timed.LagSeconds); jump > *timed.ErrorSeconds+0.001 || timed.BadTimestamp || timed.WaitingOffset != nil {
			t.Fatalf("read %v s, timed %v ± %v s", *read.LagSeconds, *timed.LagSeconds, *timed.ErrorSeconds)
		}
	})
}

func TestRecordWithoutATimestampIsAtLeastAsOldAsTheTimeline(t *testing.T) {
	var timeline lag.Timeline
	timeline.Observe(100, now.Add(-time.Hour), now.Add(-time.Hour))
	var p lag.Partition
	p.Measure(lag.Evidence{Position: lag.Position{Commit: 50}, Log: lag.Bounds{LastStable: 100, End: 100},
		Reading: lag.Reading{Found: true, Offset: 50, Timestamp: -1}, Timeline: &timeline, Now: now, ReadBy: now})
	if or(p.LagSeconds, 0) != 3600 || !p.LowerBound || !p.BadTimestamp {
		t.Errorf("got %+v", p)
	}
}

func TestTimelineForgetsATruncatedLog(t *testing.T) {
	var timeline lag.Timeline
	for i, end := range []int64{10, 20, 15} {
		timeline.Observe(end, now.Add(time.Duration(i)*time.Minute), now.Add(time.Duration(i)*time.Minute))
	}
	if after, by := timeline.Arrival(17); !after.Equal(now.Add(2*time.Minute)) || !by.IsZero() {
		t.Errorf("got %s to %s, want offset 17 still to come", after, by)
	}
}

func TestSelector(t *testing.T) {
	selector := lag.Select("ship*", "a.b", "team/?/[x]")
	for name, want := range map[string]bool{
		"shipping": true, "ship/\n": true, "reship": false, "a.b": true, "axb": false, "team/é/[x]": true, "team/1/x": false,
	} {
		if selector.Matches(name) != want {
			t.Errorf("%q: want %v", name, want)
		}
	}
	if lag.Only("a*").Matches("ab") || !lag.Select().Matches("any") {
		t.Error("Only takes no pattern, and an empty selector takes everything")
	}
}
