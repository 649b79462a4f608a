package released_test

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/keepup-kafka/keepup/internal/released"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type listener struct {
	testing.TB
	heard string
}

func (l *listener) Errorf(format string, args ...any) { l.heard += fmt.Sprintf(format, args...) }

func TestABreakFailsEvenWhileRecording(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, err := range []error{os.Mkdir("api", 0o755), os.WriteFile("go.mod", nil, 0o644), os.WriteFile("api/x.txt", []byte("b\r\nc\r\n"), 0o644)} {
		must(0, err)
	}
	for _, step := range []struct{ record, present, complaint string }{
		{"", "c b", ""}, {"", "a b c", "make record-api:\na"}, {"1", "a b", "add beside them:\nc"}, {"", "a b c", ""},
	} {
		t.Setenv("KEEPUP_RECORD_API", step.record)
		l := &listener{TB: t}
		released.Check(l, "x", strings.Fields(step.present))
		if !strings.HasSuffix(l.heard, step.complaint) || (l.heard == "") != (step.complaint == "") {
			t.Errorf("%+v: heard %q", step, l.heard)
		}
	}
}

func TestJSONFields(t *testing.T) {
	type inner struct {
		At time.Time `json:"at,omitzero"`
	}
	type outer struct {
		*inner
		Lag    *float64         `json:"lag"`
		Lists  map[string][]int `json:"lists"`
		Hidden bool             `json:"-"`
	}
	want := []string{"x object", "x.at time, or absent", "x.lag number, or null", "x.lists object", "x.lists.* list", "x.lists.*[] integer"}
	if diff := cmp.Diff(want, released.JSONFields("x", reflect.TypeOf(outer{inner: &inner{}}))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
