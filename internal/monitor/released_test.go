package monitor

import (
	"reflect"
	"testing"

	"github.com/keepup-kafka/keepup/internal/released"
)

// A fixture shows that old state loads. This shows that no field of it is dropped on the way.
func TestReleasedState(t *testing.T) {
	groups := released.JSONFields("groups", reflect.TypeFor[memoryState]())
	released.Check(t, "stored-monitor", append(groups, released.JSONFields("incidents.mutes", reflect.TypeOf(incidentState{}.Mutes))...))
}
