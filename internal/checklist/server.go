package checklist

import (
	"strconv"
	"strings"

	"github.com/keepup-kafka/keepup/internal/show"
)

// Server is what a keepup serve says of the group, as its API gives it.
type Server struct {
	// Unwatched says why it does not have the group.
	Unwatched string `json:"-"`

	LimitSeconds    float64 `json:"limit_seconds"`
	LimitConfigured bool    `json:"limit_configured"`
	// Alerts is false for a group that is inactive, and that the config does not name.
	Alerts           bool     `json:"alerts"`
	Muted            bool     `json:"muted"`
	DeadLetterTopics []string `json:"dead_letter_topics"`
	Receivers        []struct {
		Name  string `json:"receiver"`
		Error string `json:"error"`
	} `json:"receivers"`
}

func (e *Evidence) unwatched() (Line, bool) {
	switch {
	case e.Server == nil:
		return say(CannotTell, "Only the monitor knows this.").fix("Give the address of keepup serve with --server."), true
	case e.Server.Unwatched != "":
		return say(Fail, "The server does not watch the group: %s.", e.Server.Unwatched).fix("Add its cluster to the server's config, with a groups pattern that matches it and no such exclude_groups."), true
	default:
		return Line{}, false
	}
}

func (e *Evidence) limit() Line {
	if line, unwatched := e.unwatched(); unwatched {
		return line
	}
	fix := "Give it the lag that its product can bear in the server's config, as in groups: {" + strconv.Quote(e.Group.Name) + ": 2m}."
	switch limit := show.Seconds(e.Server.LimitSeconds); {
	case !e.Server.Alerts:
		return say(Warn, "The server has never seen it run, so it will not alert if it never starts.").fix("%s", fix)
	case !e.Server.LimitConfigured:
		return say(Warn, "No limit is configured, so it has the default of %s.", limit).fix("%s", fix)
	default:
		return say(Pass, "Its limit is %s.", limit)
	}
}

func (e *Evidence) receiver() Line {
	if line, unwatched := e.unwatched(); unwatched {
		return line
	}
	var working, failing []string
	for _, r := range e.Server.Receivers {
		if r.Error == "" {
			working = append(working, r.Name)
		} else {
			failing = append(failing, r.Name+" ("+r.Error+")")
		}
	}
	switch {
	case len(working)+len(failing) == 0:
		return say(Fail, "No receiver hears of its alerts.").fix("Add one under receivers in the server's config, with groups that match it, or pass --webhook-url to keepup serve.")
	case len(working) == 0:
		return say(Fail, "Every receiver is failing: %s.", strings.Join(failing, ", ")).fix("Mend its url in the server's config.")
	case e.Server.Muted:
		return say(Warn, "Its alerts go to %s, but are muted.", strings.Join(working, ", ")).fix("End the mute on the dashboard's alerts page, or in the config.")
	case len(failing) > 0:
		return say(Warn, "Its alerts go to %s, but not to %s.", strings.Join(working, ", "), strings.Join(failing, ", ")).fix("Mend its url in the server's config.")
	default:
		return say(Pass, "Its alerts go to %s.", strings.Join(working, ", "))
	}
}
