package alert_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/keepup-kafka/keepup/internal/alert"
)

const fixture = "testdata/state-v1.json"

func busy(t *testing.T) *story {
	s := newStory(t).see(2*minute, group("a", stuck)).fail(2 * minute)
	return s.seeErrors(70*time.Second, brokerDown, group("a", stuck), group("b", offline)).fail(interval)
}

func TestStateKeepsItsFormat(t *testing.T) {
	s := busy(t)
	golden, err := os.ReadFile(fixture)
	if err != nil {
		t.Fatal(err)
	}
	s.engine = &alert.Engine{}
	s.changes = nil
	if err := json.Unmarshal(golden, s.engine); err != nil {
		t.Fatal(err)
	}
	got, err := json.MarshalIndent(s.engine, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Fields(string(golden)), strings.Fields(string(got))); diff != "" {
		t.Errorf("it did not open whole (-want +got):\n%s", diff)
	}
	s.see(2*minute, group("a", stuck), group("b", draining)).want()
	s.see(2*minute, group("a"), group("b")).want("cluster[] recovered", "a recovered")
}

func TestBadStateIsRefusedAndChangesNothing(t *testing.T) {
	engine := busy(t).engine
	for data, want := range map[string]string{
		`{"version": 2}`:                          "version 2",
		`{"version": 1, "clusters": []}`:          "damaged",
		`{"version": 1, "clusters": {"x": null}}`: "damaged",
		`{"version": 1, "clusters": {"x": {"struck": {}, "groups": {"a": {}}}}}`:                       "damaged",
		`{"version": 1, "clusters": {"x": {"struck": {}, "groups": {}, "dead_letters": {"a": null}}}}`: "damaged",
	} {
		if err := json.Unmarshal([]byte(data), engine); err == nil || !strings.Contains(err.Error(), want) || len(engine.Alerts()) != 2 {
			t.Errorf("%s: got %v and %d alerts", data, err, len(engine.Alerts()))
		}
	}
}

func FuzzState(f *testing.F) {
	golden, err := os.ReadFile(fixture)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(golden)
	f.Fuzz(func(t *testing.T, data []byte) {
		s := newStory(t)
		if json.Unmarshal(data, s.engine) == nil {
			s.fail(interval).see(2*minute, each(offline)...).restart().see(2*minute, each(healthy)...)
		}
	})
}
