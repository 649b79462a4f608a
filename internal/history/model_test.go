package history

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// Whatever was folded or rolled up, and in whichever order the sweeps came, a series agrees with a plain list of them.
func TestSeriesAgreesWithAList(t *testing.T) {
	tempDir := t.TempDir
	testbed.Property(t, func(t *rapid.T) {
		s := must(Open(tempDir(), Options{}))
		defer s.Close()
		must(s.writer.Exec("PRAGMA synchronous = off")) // only to be quick

		sweeps := map[int][]*diagnose.Report{}
		ages := rapid.SampledFrom([]time.Duration{0, 2 * time.Hour, 2 * day, 9 * day})
		n, steppedBack := 330, false // five minutes before a full hour
		for range rapid.IntRange(1, 8).Draw(t, "runs") {
			partitions, unknown := rapid.IntRange(1, 3).Draw(t, "partitions"), rapid.IntRange(-1, 0).Draw(t, "unknown")
			for range rapid.IntRange(1, 14).Draw(t, "sweeps") {
				values := make([]float64, partitions)
				for i := range values {
					values[i] = float64(rapid.IntRange(unknown, 5000).Draw(t, "lag")) / 8
				}
				r := report("g", values...)
				record(t, s, tick(n), r, report("neighbour", 1e6))
				sweeps[n] = append(sweeps[n], r)
				n++
			}
			jump := rapid.SampledFrom([]int{0, 0, 1, 7, -9}).Draw(t, "jump")
			n, steppedBack = n+jump, steppedBack || jump < 0
			check(t, s.Maintain(background, tick(n).Add(ages.Draw(t, "age"))))
		}

		points := rapid.SampledFrom([]int{1, 5, 41, 300}).Draw(t, "points")
		got := series(s, "g", tick(240), tick(540), points)
		if len(got.Times) > points {
			t.Fatalf("%d points, asked for %d", len(got.Times), points)
		}
		for i, start := range got.Times {
			var bucket []*diagnose.Report
			whole := true
			for k := range int(got.StepSeconds / every.Seconds()) {
				at := int(start.Sub(epoch)/every) + k
				bucket, whole = append(bucket, sweeps[at]...), whole && len(sweeps[at]) > 0
			}
			agree := func(lag, rate *float64, complete bool, of func(*diagnose.Report) (lag, rate *float64, complete bool)) {
				var peak *float64
				sum, count, wantComplete := 0.0, 0.0, whole
				for _, r := range bucket {
					lag, rate, complete := of(r)
					wantComplete = wantComplete && complete
					if lag != nil {
						sum, count = sum+*rate, count+1
						if peak == nil || *lag > *peak {
							peak = lag
						}
					}
				}
				equal(t, "peak", lag, peak)
				if (rate == nil) != (count == 0) || rate != nil && math.Abs(*rate-sum/count) > 0.002 {
					t.Fatalf("mean at %s is %s, want %v", start, draw([]*float64{rate}, nil), sum/count)
				}
				// Sweeps out of order may leave a doubt that a list would not have.
				if complete != wantComplete && (complete || !steppedBack) {
					t.Fatalf("complete at %s is %v", start, complete)
				}
			}
			agree(got.LagSeconds[i], got.InputRate[i], got.Complete[i], func(r *diagnose.Report) (*float64, *float64, bool) {
				return r.LagSeconds, r.InputRate, r.Complete
			})
			for _, p := range got.Partitions {
				agree(p.LagSeconds[i], p.ConsumeRate[i], p.Complete[i], func(r *diagnose.Report) (*float64, *float64, bool) {
					if int(p.Number) >= len(r.Partitions) {
						return nil, nil, false
					}
					flow := r.Partitions[p.Number]
					return flow.LagSeconds, flow.ConsumeRate, flow.LagSeconds != nil
				})
			}
		}
	})
}
