package collect_test

import (
	"strings"
	"testing"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestAnExclusionThatLeavesNothingIsAnError(t *testing.T) {
	kafka := testbed.Fake(t)
	kafka.Commit("billing-a", kafka.Topic(1), 0)
	for _, groups := range []lag.Selector{lag.Select(), lag.Select("billing-*")} {
		snapshot, err := collect.New(kafka.Client(), collect.Options{Groups: groups.Except("*-a")}).Sweep(t.Context())
		if err != nil || len(snapshot.Groups) > 0 || len(snapshot.Errors) != 1 || !strings.Contains(snapshot.Errors[0].Message, "narrow exclude_groups") {
			t.Errorf("got %+v, %v", snapshot, err)
		}
	}
}
