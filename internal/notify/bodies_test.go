package notify

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

func TestBodiesKeepTheirFormat(t *testing.T) {
	for _, kind := range kinds {
		inWorld(t, func(t *testing.T, w *world) {
			w.settings.ExternalURL = "https://keepup.example/"
			s, a := w.kind(kind), firing("shipping", critical)
			w.tell(a)
			start := s.body
			pass(30 * time.Second)
			w.tell(ended(a))
			both, err := json.Marshal([]json.RawMessage{start, s.body})
			must(t, err)
			golden(t, string(kind)+"-v1.json", both)
		})
	}
}

func TestTextFromKafkaStaysTextAndFits(t *testing.T) {
	for _, text := range []string{"<!channel> & <@U1>\n\x1b[2J\xff", strings.Repeat("&", 5000), strings.Repeat("<日本語>", 500)} {
		inWorld(t, func(t *testing.T, w *world) {
			w.settings.ExternalURL = "https://keepup.example"
			slack := w.kind(Slack)
			others := []*service{w.kind(Alertmanager), w.kind(PagerDuty), w.kind(Webhook)}
			a := firing(text, critical)
			a.Cluster = text
			a.Findings = slices.Repeat([]diagnose.Finding{{Cause: diagnose.StuckMember, Summary: text, Explanation: text, Advice: text}}, maxFindings+1)
			cluster := a
			cluster.Group, cluster.Groups = "", slices.Repeat([]string{text[:20]}, 5000)
			w.tell(a, cluster)
			for _, effect := range slack.heard() {
				if !strings.HasPrefix(effect, "<https://keepup.example/") && strings.ContainsAny(effect, "<>\n\x1b") {
					t.Errorf("Slack acts on %.100q", effect)
				}
			}
			for _, s := range append(others, slack) {
				if len(s.attempts) == 0 {
					t.Errorf("%s heard nothing", s.receiver.Name)
				}
			}
		})
	}
}

func TestSlackShowsANameAsItIs(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		s := w.kind(Slack)
		w.tell(firing("<!channel>&co", critical))
		s.want("[CRITICAL] prod: &lt;!channel&gt;&amp;co is behind.")
	})
}

func TestPagerDutyKeysAreTheSameFromTwoReplicasAndDifferByGroup(t *testing.T) {
	key := func(id, cluster, group string) any {
		a := firing(group, critical)
		a.ID, a.Cluster = id, cluster
		return pagerDutyKey(&notice{Alert: ended(a)})
	}
	if key("1", "a", "b c") != key("2", "a", "b c") || key("1", "a", "b c") == key("1", "a b", "c") {
		t.Error("keys depend on the id, or confuse cluster and group")
	}
}
