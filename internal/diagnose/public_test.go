package diagnose_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/wire"
)

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAPublicFindingHasNoKeyAndNoErrorText(t *testing.T) {
	const private = `no "address" for \ jane@example.com. Or for jane`
	note := func(m *model, n wire.Note) func(*lag.Group) {
		return func(g *lag.Group) {
			n.WrittenAt = m.now()
			n.Offset = m.logs[1].commit
			g.Partitions[1].Detail.Note = new(n)
		}
	}
	sample := func(m *model, topRecords int) {
		m.logs[1].input = 200
		m.edit = func(g *lag.Group) {
			g.Partitions[1].Detail.Keys = &lag.KeySample{Records: 1000, TopKey: private, TopRecords: topRecords}
		}
	}
	for name, c := range map[string]struct {
		stage func(*model)
		keeps string
	}{
		"a record that fails": {func(m *model) {
			m.logs[1].stuck = true
			m.edit = note(m, wire.Note{Blocked: &wire.Blocked{Reason: wire.Retrying, Attempts: 7, Error: private}})
		}, "keepup peek shipping orders/1"},
		"a pause": {func(m *model) {
			m.logs[1].stuck = true
			m.edit = note(m, wire.Note{Pause: &wire.Pause{Reason: wire.Unavailable, Since: m.now(), Error: private}})
		}, "its downstream is unavailable"},
		"a key that the library names": {func(m *model) {
			m.logs[1].input = 200
			m.edit = note(m, wire.Note{HotKey: &wire.HotKey{Key: private, Waiting: 900}})
		}, "orders/1 is hot"},
		"a key that dominates": {func(m *model) { sample(m, 950) }, "95% of its latest 1,000 records"},
		"a key among many":     {func(m *model) { sample(m, 50) }, "No key dominates"},
		"dead letters": {func(m *model) {
			m.edit = func(g *lag.Group) {
				g.Detail.DeadLetters = []lag.DeadLetters{{Topic: "orders.dlt", Own: int64(m.second), TopError: private}}
			}
		}, "keepup dlt show"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newModel(t, 4, 4)
			m.run(60)
			c.stage(m)
			findings := m.run(180).Findings
			if !strings.Contains(asJSON(t, findings), "jane") {
				t.Fatalf("there is nothing to withhold in %+v", findings)
			}
			var stored, public []diagnose.Finding
			if err := json.Unmarshal([]byte(asJSON(t, findings)), &stored); err != nil {
				t.Fatal(err)
			}
			for _, f := range append(findings, stored...) {
				public = append(public, f.Public())
			}
			text := asJSON(t, public)
			if strings.Contains(text, "jane") || strings.Contains(text, "address") {
				t.Errorf("private text is left in %s", text)
			}
			mentions(t, public[0], c.keeps, diagnose.Withheld)
		})
	}
}

func TestAPublicFindingKeepsOnlyWhatIsListed(t *testing.T) {
	partitions := []diagnose.Partition{{Topic: "orders", Number: 4}}
	for name, c := range map[string]struct{ finding, want diagnose.Finding }{
		"a cause that is not listed": {
			diagnose.Finding{
				Cause: "new_cause", Partitions: partitions, Summary: "jane", Explanation: "jane", Advice: "jane",
				Evidence: diagnose.Evidence{"records": 3, "customer": "jane", "customers": []string{"jane"}},
			},
			diagnose.Finding{
				Cause: "new_cause", Partitions: partitions, Summary: "The cause is new_cause, in orders/4.",
				Explanation: "The details are [withheld].", Advice: "See keepup runbook new_cause.", Evidence: diagnose.Evidence{"records": 3},
			},
		},
		"a stray quote, and a quote that was cut short": {
			diagnose.Finding{Cause: diagnose.StuckMember, Summary: `a"b failed with "jane" twice.`, Explanation: `It was "jane…`},
			diagnose.Finding{Cause: diagnose.StuckMember, Summary: "a[withheld] twice.", Explanation: "It was [withheld]", Evidence: diagnose.Evidence{}},
		},
		"a deploy's name": {
			diagnose.Finding{Cause: diagnose.ProcessingSlowed, Advice: `It follows the deploy "v2".`, Evidence: diagnose.Evidence{"deploy": "v2"}},
			diagnose.Finding{Cause: diagnose.ProcessingSlowed, Advice: `It follows the deploy "v2".`, Evidence: diagnose.Evidence{"deploy": "v2"}},
		},
	} {
		if diff := cmp.Diff(c.want, c.finding.Public()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestEveryCauseHasPublicWording(t *testing.T) {
	for _, cause := range diagnose.Causes {
		f := diagnose.Finding{Cause: cause, Summary: "Its own words."}
		if f.Public().Summary != f.Summary {
			t.Errorf("notifications leave out the sentences of %s: check that they hold keys and error text only in double quotes, then add it to publicWording", cause)
		}
	}
}
