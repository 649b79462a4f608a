package notify

import (
	"strings"
	"testing"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
)

func TestAnAlertLinksToTheEntryOfItsRootCause(t *testing.T) {
	idle := diagnose.Finding{Cause: diagnose.IdleMembers, Severity: diagnose.Info}
	hot := diagnose.Finding{Cause: diagnose.HotPartition, Severity: warning}
	for want, a := range map[string]alert.Alert{
		"hot_partition":     {Rules: []alert.Rule{alert.OverLimit, alert.Blind}, Findings: []diagnose.Finding{hot, idle}},
		"behind":            {Rules: []alert.Rule{alert.OverLimit}, Findings: []diagnose.Finding{idle}},
		"unknown":           {Rules: []alert.Rule{alert.Blind}, Findings: []diagnose.Finding{hot}},
		"partition_offline": {Rules: []alert.Rule{alert.Blind, alert.PartitionsOffline}},
	} {
		if got := linksOf("https://keepup.example/ops/", &a).runbook; got != "https://keepup.example/ops/runbook#"+want {
			t.Errorf("got %s, want the entry %s", got, want)
		}
	}
}

func TestWithNoExternalURLAnAlertNamesTheCommand(t *testing.T) {
	for _, kind := range []Kind{Alertmanager, PagerDuty, Slack} {
		inWorld(t, func(t *testing.T, w *world) {
			s := w.kind(kind)
			w.tell(firing("shipping", critical))
			if !strings.Contains(string(s.body), "What to do: keepup runbook stuck_partition") {
				t.Errorf("%s got %s", kind, s.body)
			}
		})
	}
}
