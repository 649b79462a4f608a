package alert

import (
	"reflect"
	"testing"

	"github.com/keepup-kafka/keepup/internal/released"
)

// A fixture shows that old state loads. This shows that no field of it is dropped on the way.
func TestReleasedState(t *testing.T) {
	released.Check(t, "stored-alerts", released.JSONFields("alerts", reflect.TypeFor[state]()))
}
