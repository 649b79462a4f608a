package notify

import (
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// delivery is one incident on its way to one receiver. Its alerts and slices are replaced, never written to.
type delivery struct {
	Firing *alert.Alert `json:"firing"`
	End    *alert.Alert `json:"end,omitempty"`
	// Owed lists the severities to announce, in rising order, and Told counts those announced.
	Owed []diagnose.Severity `json:"owed"`
	Told int                 `json:"told"`
	// Unforeseen is part of the stored format, and decides nothing: every rise is announced.
	Unforeseen bool `json:"unforeseen,omitempty"`
	// Tried says that the start may have arrived although no answer said so. The end must then follow it.
	Tried bool `json:"tried,omitempty"`
	// Trouble is the last summary that told of trouble. It is kept for an incident that may end untold.
	Trouble string `json:"trouble,omitempty"`
	// WasMuted says that the incident has been muted since the receiver last heard of it.
	WasMuted bool `json:"was_muted,omitempty"`
	// Acknowledged says that PagerDuty was told to stop paging for it.
	Acknowledged bool `json:"acknowledged,omitempty"`

	// IsSummary marks an incident that stands for others at the receiver, and that ends when they have.
	IsSummary bool `json:"is_summary,omitempty"`
	// InSummary is the id of the summary that last announced this incident.
	InSummary string `json:"in_summary,omitempty"`
	// OnlyInSummary says that a webhook never had this incident in a request of its own, so that its end needs none.
	OnlyInSummary bool `json:"only_in_summary,omitempty"`

	AtAlertmanager alertmanagerCopy `json:"alertmanager,omitzero"`

	// standing is from the last sweep. It is Subsided after a restart, so that nothing fires before a sweep has looked.
	standing alert.Standing
	owedAt   time.Time // when the latest start, rise or reminder became due
	sending  bool
	done     bool
	sentAt   time.Time
	failures int           // in a row
	failedAt time.Time     // zero unless the last attempt failed
	rest     time.Duration // from then until the next, after a refusal
}

// occasion is why a notification is sent. A webhook is given some of these words.
type occasion string

const (
	nothing occasion = ""
	started occasion = "start"
	rose    occasion = "rise"
	unmuted occasion = "unmuted"
	over    occasion = "end"
	// missed is the end of an incident whose start the receiver never had.
	missed occasion = "missed"
	// refreshed repeats a firing alert, so that Alertmanager keeps it.
	refreshed occasion = "refresh"
	// acknowledged stops PagerDuty from paging for a muted incident.
	acknowledged occasion = "acknowledge"
	// withdrawn resolves PagerDuty's incident while more is still owed to it.
	withdrawn occasion = "withdraw"
)

// fires reports whether the occasion calls for someone's attention.
func (o occasion) fires() bool { return o == started || o == rose || o == unmuted }

func (v *delivery) severity() diagnose.Severity { return v.Owed[len(v.Owed)-1] }

// due says what a receiver of this kind is to hear next.
func (v *delivery) due(kind Kind) occasion {
	switch kind {
	case PagerDuty:
		return v.dueAtPagerDuty()
	case Alertmanager:
		return v.dueAtAlertmanager()
	default:
		return v.news()
	}
}

// news holds back a start while the trouble has subsided: if it does not return, the incident is told once, as past.
func (v *delivery) news() occasion {
	switch {
	case v.End != nil && v.Told == 0:
		return missed
	case v.End != nil:
		return over
	case v.Firing.Muted || v.standing == alert.Subsided:
		return nothing
	case v.Told == 0:
		return started
	case v.Told < len(v.Owed):
		return rose
	case v.WasMuted:
		return unmuted
	default:
		return nothing
	}
}

// mute stops whatever is queued of an open incident. Only a sweep takes the mute off, as only it knows what still fires.
func (v *delivery) mute() {
	muted := *v.Firing
	muted.Muted = true
	v.Firing = &muted
	v.WasMuted = true
}

// keepTrouble is called before the summary stops telling of trouble.
func (v *delivery) keepTrouble() {
	if v.Told == 0 && v.standing != alert.Subsided {
		v.Trouble = v.Firing.Public().Summary
	}
}

// accepted records that the receiver has a notice.
func (v *delivery) accepted(n *notice, now time.Time) {
	v.sentAt = now
	v.failures = 0
	v.failedAt = time.Time{}
	v.rest = 0
	switch {
	case n.occasion.fires():
		v.Told = len(n.severities)
		v.Tried = false
		v.Trouble = ""
		v.WasMuted = v.Firing.Muted // a mute may have come while the request was under way
	case n.occasion == acknowledged:
		v.Acknowledged = true
	case n.occasion == withdrawn:
		v.Acknowledged = false
		v.Tried = false
	case n.occasion == over || n.occasion == missed:
		v.done = true
	}
}

// failed records an attempt that did not succeed.
func (v *delivery) failed(n *notice, f *failure, now time.Time) {
	if !f.mayHaveArrived {
		v.Tried = n.triedBefore
	}
	if f.rateLimited() { // that says nothing against this notification, so it keeps its place
		return
	}
	v.failures++
	v.failedAt = now
	if f.refused {
		v.rest = min(max(2*v.rest, firstRest), maxRest)
	} else {
		v.rest = 0
	}
}
