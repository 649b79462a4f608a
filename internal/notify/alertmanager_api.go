package notify

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// alertmanagerLease is how long Alertmanager keeps an alert firing with no word from us.
// It is long because a monitor that has died knows of no recovery.
const alertmanagerLease = 24 * time.Hour

// The values of the label alertname.
const (
	groupAlertName   = "KeepupGroup"
	lettersAlertName = "KeepupDeadLetters"
	clusterAlertName = "KeepupCluster"

	groupAlertNames = groupAlertName + "|" + lettersAlertName
	allAlertNames   = groupAlertNames + "|" + clusterAlertName
)

// longAgo is in the past by any clock.
var longAgo = time.Date(1971, 1, 1, 0, 0, 0, 0, time.UTC)

type labels = map[string]string

type postableAlert struct {
	Labels       labels            `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL,omitempty"`
}

// listedAlert is an alert that is firing in Alertmanager, silenced or not.
type listedAlert struct {
	Labels labels    `json:"labels"`
	EndsAt time.Time `json:"endsAt"`
}

// listing is what Alertmanager has firing.
type listing map[alert.Subject][]listedAlert

func (l listing) of(subject alert.Subject) []listedAlert {
	subject.Group = asInJSON(subject.Group)
	subject.Fault = asInJSON(subject.Fault)
	return l[subject]
}

// asInJSON replaces the bytes that are not UTF-8 as JSON does, which gives the text that Alertmanager has.
func asInJSON(text string) string { return string([]rune(text)) }

func (l listing) find(subject alert.Subject, severity diagnose.Severity) *listedAlert {
	for _, a := range l.of(subject) {
		if a.Labels["severity"] == string(severity) && a.Labels["reminder"] == "" {
			return &a
		}
	}
	return nil
}

func pointAt(base *url.URL, path string, query url.Values) {
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/api/v2/alerts") + "/api/v2/" + path
	if len(query) > 0 {
		all := base.Query()
		maps.Copy(all, query)
		base.RawQuery = all.Encode()
	}
}

func alertName(of alert.Subject) string {
	switch {
	case of.Group == "":
		return clusterAlertName
	case of.DeadLetters:
		return lettersAlertName
	default:
		return groupAlertName
	}
}

// alertmanagerAPI makes the requests of one round, and learns Alertmanager's clock from the answers.
type alertmanagerAPI struct {
	dispatcher *Dispatcher
	to         Receiver
	// skew is how far Alertmanager's clock is ahead of ours, and date the latest time that it is known to have passed.
	skew time.Duration
	date time.Time
}

func (api *alertmanagerAPI) call(ctx context.Context, c call) *failure {
	sent := time.Now()
	date, failed := api.dispatcher.request(ctx, api.to, c)
	if date.IsZero() {
		return failed
	}
	api.date = date
	api.skew = 0
	// A date is cut to whole seconds, so it shows a skew only if it lies outside the time that the request took.
	if !date.After(sent.Add(-time.Second)) || date.After(time.Now()) {
		api.skew = date.Sub(sent)
	}
	return failed
}

// started returns when this run of Alertmanager began, which tells it from the run before.
func (api *alertmanagerAPI) started(ctx context.Context) (string, *failure) {
	var status struct {
		Uptime string `json:"uptime"`
	}
	failed := api.call(ctx, call{method: http.MethodGet, path: "status", answer: &status})
	return status.Uptime, failed
}

func (api *alertmanagerAPI) list(ctx context.Context) (listing, *failure) {
	var alerts []listedAlert
	filter := url.Values{"filter": {`alertname=~"` + allAlertNames + `"`}}
	failed := api.call(ctx, call{method: http.MethodGet, path: "alerts", query: filter, answer: &alerts})
	if failed != nil {
		return nil, failed
	}
	firing := listing{}
	for _, a := range alerts {
		subject := alert.Subject{
			Cluster: a.Labels["cluster"], Group: a.Labels["group"], Fault: a.Labels["fault"],
			DeadLetters: a.Labels["alertname"] == lettersAlertName,
		}
		isOurs := maps.Equal(a.Labels, labelsOf(subject, diagnose.Severity(a.Labels["severity"]), a.Labels["reminder"]))
		if isOurs {
			firing[subject] = append(firing[subject], a)
		}
	}
	return firing, nil
}

func (api *alertmanagerAPI) post(ctx context.Context, alerts []postableAlert) *failure {
	return api.call(ctx, call{method: http.MethodPost, path: "alerts", body: alerts})
}

// leaseEnd is when an alert that is posted now expires. It trusts a date that is far behind only in part:
// that may be a proxy's, and an alert that arrives expired pages no one.
func (api *alertmanagerAPI) leaseEnd() time.Time {
	return time.Now().Add(alertmanagerLease + max(api.skew, -alertmanagerLease/2)).UTC()
}

// endTime is in Alertmanager's past. It merges an end that is still to come with the lease, and keeps the later.
func (api *alertmanagerAPI) endTime(resolvedAt time.Time) time.Time {
	return earliest(resolvedAt.Add(api.skew), api.date).UTC()
}

func labelsOf(subject alert.Subject, severity diagnose.Severity, reminder string) labels {
	set := labels{"alertname": alertName(subject), "cluster": subject.Cluster, "severity": string(severity)}
	if subject.Group != "" {
		set["group"] = subject.Group
	}
	if subject.Fault != "" {
		set["fault"] = subject.Fault
	}
	if reminder != "" {
		set["reminder"] = reminder
	}
	return set
}

// labelSets gives one alert for each severity that an incident has had, and one for each reminder. Labels are an alert's
// identity, so a rise must be a second alert; the first goes on beside it, since ending it would announce a recovery.
func labelSets(n *notice) (sets []labels) {
	for _, severity := range n.severities {
		sets = append(sets, labelsOf(n.Subject(), severity, ""))
	}
	for _, r := range n.reminders {
		sets = append(sets, labelsOf(n.Subject(), r.Severity, strconv.Itoa(r.Number)))
	}
	return sets
}

func (api *alertmanagerAPI) postable(n *notice, sets []labels, endsAt time.Time) (alerts []postableAlert) {
	annotations := details(n)
	annotations["summary"] = line(n.Summary)
	if n.links.runbook != "" {
		annotations["runbook_url"] = n.links.runbook
	}
	startsAt := earliest(n.FiredAt.Add(api.skew), endsAt).UTC()
	for _, set := range sets {
		alerts = append(alerts, postableAlert{set, annotations, startsAt, endsAt, n.links.dashboard})
	}
	return alerts
}
