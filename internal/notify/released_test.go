package notify

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"testing"

	"github.com/keepup-kafka/keepup/internal/released"
)

// A fixture shows that old state loads. This shows that no field of it is dropped on the way.
func TestReleasedState(t *testing.T) {
	released.Check(t, "stored-deliveries", released.JSONFields("deliveries", reflect.TypeFor[state]()))
}

// The fixtures are what is sent, and their wording may change. Their fields may not, nor the values by which
// a receiver pairs an end with its start: an upgrade would strand what is open.
func TestReleasedBodies(t *testing.T) {
	identity := regexp.MustCompile(`\.(labels\.\w+|dedup_key|event_action|version)$`)
	var lines []string
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				walk(path+"."+key, member)
			}
		case []any:
			for _, item := range value {
				walk(path+"[]", item)
			}
		default:
			if identity.MatchString(path) {
				path += fmt.Sprint(" = ", value)
			}
			lines = append(lines, path)
		}
	}
	for _, kind := range []string{"alertmanager", "pagerduty", "webhook"} {
		var bodies []any
		text, err := os.ReadFile("testdata/" + kind + "-v1.json")
		if err := errors.Join(err, json.Unmarshal(text, &bodies)); err != nil {
			t.Fatal(err)
		}
		for _, body := range bodies {
			walk(kind, body)
		}
	}
	released.Check(t, "notifications", lines)
}
