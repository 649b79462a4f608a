package alert

import "time"

// Policy says when a group alerts. Start from DefaultPolicy: a zero hold is no wait at all.
type Policy struct {
	// Hold is how long a rule must be true before it fires.
	Hold time.Duration
	// BlindHold is Hold for one group that cannot be measured.
	BlindHold time.Duration
	// ClearHold is how long every rule must be seen to be false before the incident ends.
	ClearHold time.Duration
	// CatchUpLimit is how long a backlog may take to clear. Zero turns the rule off.
	CatchUpLimit time.Duration
	// ForecastHorizon is how far ahead passing the limit or retention alerts. Zero turns forecasts off.
	ForecastHorizon time.Duration
	// DeadLetters says whether arriving dead letters alert.
	DeadLetters bool
	// Named says that the config names the group in full, so that it alerts even when inactive.
	Named bool
}

// DefaultPolicy is for a group that the config says nothing about.
func DefaultPolicy() Policy {
	return Policy{
		Hold: time.Minute, BlindHold: 5 * time.Minute, ClearHold: time.Minute,
		ForecastHorizon: 15 * time.Minute, DeadLetters: true,
	}
}
