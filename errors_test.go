package keepup_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/wire"
)

func TestOutcomeOf(t *testing.T) {
	slow := keepup.HandOff("slow")
	for want, results := range map[keepup.Outcome][]error{
		keepup.OutcomeOK:          {nil, keepup.BatchError(nil), fmt.Errorf("ship: %w", keepup.BatchError{0: nil})},
		keepup.OutcomeError:       {errDown, errors.Join(keepup.BatchError{}, errDown), keepup.BatchError{0: slow, 1: errDown, 2: keepup.Permanent(errDown)}},
		keepup.OutcomePermanent:   {keepup.Permanent(keepup.BatchError{}), keepup.Permanent(slow), keepup.Permanent(keepup.Unavailable(errDown, 0))},
		keepup.OutcomeUnavailable: {errors.Join(errDown, keepup.Unavailable(errDown, 0))},
		keepup.OutcomeHandedOff:   {slow, keepup.BatchError{0: slow, 1: nil}},
	} {
		for _, result := range results {
			if got := keepup.OutcomeOf(result); got != want {
				t.Errorf("%#v: got %s, want %s", result, got, want)
			}
		}
	}
}

// The consumer converts one to the other.
func TestPauseReasonsAreThoseOfTheNote(t *testing.T) {
	for public, stored := range map[keepup.PauseReason]wire.PauseReason{
		keepup.PausedManually: wire.Manual, keepup.PausedUnavailable: wire.Unavailable,
		keepup.PausedBreakerOpen: wire.BreakerOpen, keepup.PausedBadDeploy: wire.BadDeploy,
	} {
		if string(public) != string(stored) {
			t.Errorf("%s is stored as %s", public, stored)
		}
	}
}
