package history

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

func TestMain(m *testing.M) {
	runChild()
	goleak.VerifyTestMain(m)
}

const (
	every = 10 * time.Second
	day   = 24 * time.Hour
)

var (
	epoch      = time.Date(2027, 1, 5, 0, 0, 0, 0, time.UTC)
	background = context.Background()
)

func tick(n int) time.Time { return epoch.Add(time.Duration(n) * every) }

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// must is for calls whose failure no test expects.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t fataler, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func openStore(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(dir, Options{})
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// report has a partition for each lag. A negative one is unknown.
func report(group string, lags ...float64) *diagnose.Report {
	r := &diagnose.Report{Group: group, Complete: true, LimitSeconds: 120, Members: new(3), WatchedSeconds: 60}
	for i, lag := range lags {
		flow := diagnose.Flow{Partition: diagnose.Partition{Topic: "orders", Number: int32(i)}}
		if lag < 0 {
			r.Complete = false
		} else {
			flow.LagSeconds, flow.LagOffsets, flow.InputRate, flow.ConsumeRate = &lag, new(int64(lag*10)), new(lag*2), new(lag*3)
			if r.LagSeconds == nil || lag > *r.LagSeconds {
				r.LagSeconds, r.InputRate, r.ConsumeRate = &lag, flow.InputRate, flow.ConsumeRate
			}
		}
		r.Partitions = append(r.Partitions, flow)
	}
	return r
}

func record(t fataler, s *Store, at time.Time, reports ...*diagnose.Report) {
	t.Helper()
	check(t, s.Record(background, "main", at, every, reports, nil))
}

func series(s *Store, group string, from, to time.Time, points int) *Series {
	return must(s.Series(background, SeriesQuery{Cluster: "main", Group: group, From: from, To: to, Points: points}))
}

// draw writes a column with - for a null, and ? after a value that is not complete.
func draw(values []*float64, complete []bool) string {
	words := make([]string, len(values))
	for i, value := range values {
		switch {
		case value == nil && complete != nil && complete[i]:
			words[i] = "unknown-but-complete"
		case value == nil:
			words[i] = "-"
		case complete != nil && !complete[i]:
			words[i] = fmt.Sprint(*value, "?")
		default:
			words[i] = fmt.Sprint(*value)
		}
	}
	return strings.Join(words, " ")
}

func lags(s *Series) string { return draw(s.LagSeconds, s.Complete) }

func ask[T any](s *Store, query string) (answer T) {
	must(0, s.readers.QueryRow(query).Scan(&answer))
	return answer
}
