package keepupprom_test

import (
	"log/slog"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/keepupprom"
)

func TestInboxCountsRepeatsAndJobs(t *testing.T) {
	db, _ := openOutbox()
	defer db.Close()
	in, err := inbox.New(inbox.SQLite(db), inbox.Config{Group: "shipping"})
	check(err)
	check(in.Migrate(t.Context()))
	tx, err := db.Begin()
	check(err)
	_, err = in.ClaimAll(t.Context(), tx, []string{"a", "a", "a", "a"})
	check(err)
	_, err = tx.Exec(`INSERT INTO keepup_jobs (consumer_group, id, topic, created_at, due_at)
		SELECT 'shipping', value, 'orders', (unixepoch() - 7200) * 1000, iif(value = 1, 9223372036854775807, 0) FROM json_each('[1, 2, 3]')`)
	check(err)
	check(tx.Commit())

	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(keepupprom.NewInbox(in, keepupprom.InboxConfig{Group: "shipping", Logger: slog.New(slog.DiscardHandler)}))
	expect := func(want map[string]float64) {
		t.Helper()
		families, err := registry.Gather()
		got := map[string]float64{}
		for _, family := range families {
			name := strings.TrimPrefix(family.GetName(), "keepup_inbox_")
			got[name] = family.Metric[0].GetGauge().GetValue() + family.Metric[0].GetCounter().GetValue()
			if name == "oldest_job_age_seconds" {
				got[name] = math.Round(got[name]/3600) * 3600
			}
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
	expect(map[string]float64{"repeats_total": 3, "status_ok": 1, "pending_jobs": 2, "set_aside_jobs": 1, "oldest_job_age_seconds": 7200})
	if problems, err := testutil.GatherAndLint(registry); err != nil || len(problems) > 0 {
		t.Error(err, problems)
	}
	db.Close()
	expect(map[string]float64{"repeats_total": 3, "status_ok": 0})
}
