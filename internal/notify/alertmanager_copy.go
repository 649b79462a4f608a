package notify

import (
	"slices"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// alertmanagerCopy is what is known of Alertmanager's copy of one incident. Another replica may write to the same copy.
type alertmanagerCopy struct {
	// HeldBy is the start time of the Alertmanager that last had the alert firing.
	// If the alert is missing under another start time, a restart has lost it.
	HeldBy string `json:"held_by,omitempty"`
	// EndedElsewhere says that the alert went missing with no restart, so another replica ended it.
	// It fires again only if a later sweep confirms the trouble.
	EndedElsewhere bool `json:"ended_elsewhere,omitempty"`
	// Reminders are the extra alerts that were posted when mutes ended. Reminded numbers the latest.
	Reminders []reminder `json:"reminders,omitempty"`
	Reminded  int        `json:"reminded,omitempty"`
	// EndSilenced says that the end was posted during a mute. Alertmanager passes on no silenced end, and would take
	// the next incident for one that it has paged for already, so the end is posted again after the mute.
	EndSilenced bool `json:"end_silenced,omitempty"`

	refires    bool // a sweep has confirmed what was ended elsewhere
	repeatsEnd bool // the mute that silenced the end is over
}

// reminder makes Alertmanager notify when a mute ends. Of an alert that it has paged for already,
// it would say nothing until its repeat_interval, which is four hours by default.
type reminder struct {
	Number   int               `json:"number"`
	Severity diagnose.Severity `json:"severity"`
}

// withReminder returns the reminders and one more.
func (c *alertmanagerCopy) withReminder(severity diagnose.Severity) []reminder {
	return append(slices.Clip(c.Reminders), reminder{c.Reminded + 1, severity})
}

func (c *alertmanagerCopy) setReminders(reminders []reminder) {
	c.Reminders = reminders
	if len(reminders) > 0 {
		c.Reminded = reminders[len(reminders)-1].Number
	}
}

// follow takes each sweep's word on whether there is trouble to page for.
func (c *alertmanagerCopy) follow(confirmed bool) {
	c.refires = confirmed && c.EndedElsewhere
}

// held records that Alertmanager has the alert firing.
func (c *alertmanagerCopy) held(started string) {
	c.HeldBy = started
	c.EndedElsewhere = false
	c.refires = false
}

func (v *delivery) dueAtAlertmanager() occasion {
	at := &v.AtAlertmanager
	news := v.news()
	switch {
	case at.EndSilenced && !at.repeatsEnd:
		return nothing
	case v.End != nil || !at.EndedElsewhere:
		return news
	case !at.refires || v.Firing.Muted:
		return nothing
	case news == nothing:
		return refreshed
	default:
		return news
	}
}

// reviewSilencedEnds deals with the ends that were posted during a mute, once a sweep has shown what fires now.
func (m *mailbox) reviewSilencedEnds(cluster string, mutes alert.MuteSet, now time.Time) (changed bool) {
	for _, v := range m.queue {
		at := &v.AtAlertmanager
		if !at.EndSilenced || v.sending || v.Firing.Cluster != cluster {
			continue
		}
		next := m.open[v.Firing.Subject()]
		if next != nil {
			// Alertmanager would not get to pass on the end before the next start replaced it.
			next.AtAlertmanager.Reminded = max(next.AtAlertmanager.Reminded, at.Reminded)
			next.AtAlertmanager.setReminders(next.AtAlertmanager.withReminder(next.severity()))
			v.done = true
			changed = true
			continue
		}
		at.repeatsEnd = !mutes.Covers(now, v.End)
		changed = changed || at.repeatsEnd
	}
	return changed
}

// repeatEndsOfOthers releases the silenced ends of clusters that are no longer watched, whose silences are going.
func (m *mailbox) repeatEndsOfOthers(clusters []string) {
	for _, v := range m.queue {
		if v.AtAlertmanager.EndSilenced && !slices.Contains(clusters, v.Firing.Cluster) {
			v.AtAlertmanager.repeatsEnd = true
		}
	}
}
