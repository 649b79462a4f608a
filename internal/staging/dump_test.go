package staging

import (
	"encoding/json"
	"flag"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/keepup-kafka/keepup/internal/lag"
)

var (
	dumpFlag    = flag.String("dump", "", "have TestDump print the runs that match this `scenario/seed` pattern")
	watcherFlag = flag.Int("watcher", 0, "how TestDump watches: 0 every 2 s, 1 every 10 s, 2 a cold 30 s")
	reportsFlag = flag.Bool("reports", false, "have TestDump print each whole report as JSON")
)

func TestDump(t *testing.T) {
	if *dumpFlag == "" {
		t.Skip("it prints the runs that -dump names")
	}
	matched := false
	for _, r := range load(t, "*") {
		if match, _ := path.Match(*dumpFlag, r.name()); match {
			matched = true
			dump(t, r, watchers[*watcherFlag])
		}
	}
	if !matched {
		t.Errorf("no recording matches %q", *dumpFlag)
	}
}

func dump(t *testing.T, r *recording, w watcher) {
	fmt.Printf("\n%s\nculprits %v\neach partition: owner:commit+backlog\n", r.describe(), r.Culprits)
	for _, m := range w.replay(r) {
		fmt.Printf("%s | %s\n", compact(m.Group), m.describe(r))
		for _, event := range m.events {
			fmt.Printf("    event %s: %s\n", event.Kind, event.Text)
		}
		if *reportsFlag {
			report, err := json.Marshal(m.report)
			check(t, err)
			fmt.Printf("    %s\n", report)
		}
	}
}

func compact(g *lag.Group) string {
	text := fmt.Sprintf("%.6s members %s epoch %d lag %.1fs |", g.State, orUnknown(g.Members), orZero(g.Detail).Epoch, orZero(g.LagSeconds))
	for _, p := range g.Partitions {
		text += fmt.Sprintf(" %s:%s+%s", strings.TrimPrefix(orZero(p.Owner).ClientID, "pod-"), orUnknown(p.Committed), orUnknown(p.LagOffsets))
		if orZero(p.LostOffsets) > 0 {
			text += fmt.Sprintf("(%d lost)", *p.LostOffsets)
		}
	}
	for _, letters := range orZero(g.Detail).DeadLetters {
		text += fmt.Sprintf(" | dead letters %d own, %d unattributed", letters.Own, letters.Unattributed)
	}
	return text
}

func orUnknown[T any](value *T) string {
	if value == nil {
		return "?"
	}
	return fmt.Sprint(*value)
}
