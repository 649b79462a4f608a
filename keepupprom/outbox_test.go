package keepupprom_test

import (
	"log/slog"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/keepup-kafka/keepup/keepupprom"
)

func TestOutboxSeriesAreAbsentWhenUnknown(t *testing.T) {
	db, box := openOutbox()
	defer db.Close()
	_, err := db.Exec(`INSERT INTO keepup_outbox_held (lane, seq, id, topic, created_at, reason)
		SELECT 'lane', value, value, 'orders', (unixepoch() - 7200) * 1000, iif(value = 1, 'too large', NULL) FROM json_each('[1, 2, 3]')`)
	if err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(keepupprom.NewOutbox(box, keepupprom.OutboxConfig{Logger: slog.New(slog.NewTextHandler(&log, nil))}))
	expect := func(want map[string]float64) {
		t.Helper()
		families, err := registry.Gather()
		got := map[string]float64{}
		for _, family := range families {
			name, value := strings.TrimPrefix(family.GetName(), "keepup_outbox_"), family.Metric[0].GetGauge().GetValue()
			if got[name] = value; name == "oldest_age_seconds" {
				got[name] = math.Round(value/3600) * 3600
			}
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
	expect(map[string]float64{"status_ok": 1, "oldest_age_seconds": 7200, "refused_rows": 1, "held_rows": 2, "relaying": 0})
	if problems, err := testutil.GatherAndLint(registry); err != nil || len(problems) > 0 {
		t.Error(err, problems)
	}
	db.Close()
	expect(map[string]float64{"status_ok": 0})
	if !strings.Contains(log.String(), "database is closed") {
		t.Errorf("the log has no cause: %s", &log)
	}
}
