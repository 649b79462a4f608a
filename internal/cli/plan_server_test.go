package cli_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestPlanTakesCapacityFromAPastIncident(t *testing.T) {
	began := time.Date(2027, 1, 5, 10, 0, 0, 0, time.UTC)
	steady := func(value float64) []*float64 { return slices.Repeat([]*float64{&value}, 10) }
	orders := diagnose.Partition{Topic: "orders"}
	answers := map[string]any{
		"why": diagnose.Report{
			Group: "shipping", Members: new(1), InputRate: new(10.0), ConsumeRate: new(10.0), Trend: diagnose.KeepingUp, LimitSeconds: 60, WatchedSeconds: 600,
			Partitions: []diagnose.Flow{{Partition: orders, InputRate: new(10.0), ConsumeRate: new(10.0), LagOffsets: new(int64(5))}},
		},
		"lag":    lag.Group{Partitions: []lag.Partition{{Topic: "orders", UnfinishedOffsets: new(int64(5))}}},
		"events": history.EventList{},
		"findings": history.FindingList{Findings: []history.FindingSpan{
			{FirstSeen: began, LastSeen: began.Add(10 * time.Minute), Finding: diagnose.Finding{Cause: diagnose.SlowConsumers}},
		}},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, found := answers[path.Base(r.URL.Path)]
		if !found {
			series := history.Series{StepSeconds: 60, InputRate: steady(70), ConsumeRate: steady(10), Members: steady(1)}
			if r.URL.Query().Get("from") == began.Format(time.RFC3339) {
				series.ConsumeRate, series.Partitions = steady(40), []history.PartitionSeries{{Partition: orders, LagSeconds: steady(90)}}
			}
			answer = series
		}
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(answer); err != nil {
			t.Error(err)
		}
	}))
	defer server.Close()
	keepup(t, testbed.Fake(t), "plan", "shipping", "--server", server.URL).expect(0,
		"70/s +the highest in 10m of history", "40/s +measured when it was last behind", "Raise Config.Concurrency", "orders needs 2 partitions")
}
