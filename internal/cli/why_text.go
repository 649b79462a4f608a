package cli

import (
	"fmt"
	"strings"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/show"
)

const eventsShown = 6

var (
	verdictStyles  = map[diagnose.Status]show.Style{diagnose.OK: show.Green, diagnose.Unknown: show.Yellow, diagnose.Behind: show.Red}
	severityStyles = map[diagnose.Severity]show.Style{diagnose.Critical: show.Red, diagnose.Warning: show.Yellow}
)

// text leads with the answer, then the causes, then what they rest on.
func (d *diagnosis) text(colour bool) string {
	var out strings.Builder
	line := func(style show.Style, text string) {
		out.WriteString(show.Cell{Text: text, Style: style}.Render(colour) + "\n")
	}
	line(verdictStyles[d.Status], d.headline())
	if d.Reason != "" {
		line(show.Plain, "Not everything is known: "+d.Reason+".")
	}
	for _, f := range d.Findings {
		out.WriteString("\n")
		line(severityStyles[f.Severity], f.Summary)
		line(show.Plain, "  "+f.Explanation)
		line(show.Plain, "  "+f.Advice)
		line(show.Dim, fmt.Sprintf("  (%s, %s; see keepup runbook %s)", f.Severity, f.Confidence, f.Cause))
	}
	if rates := d.rates(); rates != "" {
		out.WriteString("\n")
		line(show.Plain, rates)
	}
	if events := d.notableEvents(); len(events) > 0 {
		out.WriteString("\n")
		line(show.Bold, "Events:")
		for _, e := range events {
			line(show.Plain, fmt.Sprintf("  %s ago: %s", show.Seconds(max(0, d.Time.Sub(e.Time).Seconds())), eventText(e)))
		}
	}
	if len(d.TooShortToTell) > 0 {
		out.WriteString("\n")
		line(show.Bold, show.Seconds(d.WatchedSeconds)+" of watching was too short to tell:")
		for _, question := range d.TooShortToTell {
			line(show.Plain, "  "+question)
		}
	}
	return out.String()
}

func (d *diagnosis) headline() string {
	limit := show.Seconds(d.LimitSeconds)
	if d.LagSeconds == nil {
		return fmt.Sprintf("%s's lag is unknown (limit %s).", d.Group, limit)
	}
	behind := show.Seconds(*d.LagSeconds)
	if !d.Complete {
		behind = "at least " + behind
	}
	var outlook string
	switch {
	case d.Inactive && d.Trend != diagnose.KeepingUp:
		outlook = " and inactive"
	case d.Trend == diagnose.KeepingUp:
		outlook = " and keeping up"
	case d.Trend == diagnose.CatchingUp && d.CatchUpSeconds != nil:
		outlook = " and will catch up in about " + show.Seconds(*d.CatchUpSeconds)
	case d.Trend == diagnose.NotGaining:
		outlook = " and not catching up"
	}
	text := fmt.Sprintf("%s is %s behind (limit %s)%s.", d.Group, behind, limit, outlook)
	if d.LimitInSeconds != nil {
		text += fmt.Sprintf(" It will pass the limit in about %s.", show.Seconds(*d.LimitInSeconds))
	}
	return text
}

func (d *diagnosis) rates() string {
	if d.InputRate == nil || d.ConsumeRate == nil {
		return ""
	}
	text := fmt.Sprintf("Input %s, consumed %s, on %s", diagnose.Rate(*d.InputRate), diagnose.Rate(*d.ConsumeRate), show.Count(len(d.Partitions), "partition"))
	if d.Members != nil {
		text += " with " + show.Count(*d.Members, "member")
	}
	return text + "."
}

// notableEvents keeps room for the last deploy, whose own joins and departures would push it out.
func (d *diagnosis) notableEvents() (events []diagnose.Event) {
	deployShown := false
	for i, e := range d.Events {
		if deploy := e.Kind == diagnose.Deployed; i < eventsShown || deploy && !deployShown {
			events, deployShown = append(events, e), deployShown || deploy
		}
	}
	return events
}

func eventText(e diagnose.Event) string {
	switch {
	case e.Kind != diagnose.Deployed:
		return e.Text
	case e.Cost == nil || e.Cost.PeakLagSeconds == nil:
		return fmt.Sprintf("Deploy %q.", e.Text)
	case e.Cost.RecoverSeconds == nil:
		return fmt.Sprintf("Deploy %q: the lag reached %s and has not recovered.", e.Text, show.Seconds(*e.Cost.PeakLagSeconds))
	case *e.Cost.RecoverSeconds == 0:
		return fmt.Sprintf("Deploy %q: the lag stayed as usual, under %s.", e.Text, show.Seconds(*e.Cost.PeakLagSeconds))
	default:
		return fmt.Sprintf("Deploy %q: the lag peaked at %s and recovered in %s.", e.Text, show.Seconds(*e.Cost.PeakLagSeconds), show.Seconds(*e.Cost.RecoverSeconds))
	}
}
