package notify

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

// Config is where notifications go. The zero value sends none.
type Config struct {
	Receivers []Receiver
	// ExternalURL is where people reach this server. Without it, notifications have no link.
	ExternalURL string
	// HeartbeatURL gets a GET when Beat is called, at most once in HeartbeatInterval (default 30s).
	HeartbeatURL      Secret
	HeartbeatInterval time.Duration
}

// Receiver is one destination. Its name and kind identify it across reloads and restarts.
type Receiver struct {
	Name string `yaml:"name"`
	Kind Kind   `yaml:"kind"`
	// URL is Alertmanager's base URL, or the others' endpoint. It may hold a user and password.
	URL         Secret            `yaml:"url"`
	RoutingKey  Secret            `yaml:"routing_key"` // PagerDuty's integration key
	BearerToken Secret            `yaml:"bearer_token"`
	Headers     map[string]Secret `yaml:"headers"`
	// Clusters and Groups are patterns. An empty list matches all.
	Clusters []string `yaml:"clusters"`
	Groups   []string `yaml:"groups"`
	// MinSeverity is the least that the receiver hears of: warning, the default, or critical.
	MinSeverity diagnose.Severity `yaml:"min_severity"`
	// IncludeKeysAndErrors lets record keys and handlers' error text into its notifications.
	IncludeKeysAndErrors bool `yaml:"include_keys_and_errors"`
}

// Hearing names the receivers that are told when a group passes its limit.
func (c Config) Hearing(cluster, group string) (names []string) {
	for _, r := range c.Receivers {
		if lag.Select(r.Clusters...).Matches(cluster) && lag.Select(r.Groups...).Matches(group) {
			names = append(names, r.Name)
		}
	}
	return names
}

// Kind names the API that a receiver speaks.
type Kind string

// The kinds of receiver.
const (
	Alertmanager Kind = "alertmanager"
	Slack        Kind = "slack"
	PagerDuty    Kind = "pagerduty"
	Webhook      Kind = "webhook"
)

var kinds = []Kind{Alertmanager, Slack, PagerDuty, Webhook}

// FieldError is a fault in one setting. It quotes no secret.
type FieldError struct {
	Field   string // the key in the config file
	Problem string
}

func (e *FieldError) Error() string { return e.Field + " " + e.Problem }

// Validate returns the first fault, which wraps a *FieldError.
func (c Config) Validate() error {
	for i, r := range c.Receivers {
		err := r.Validate()
		if slices.ContainsFunc(c.Receivers[:i], func(earlier Receiver) bool { return earlier.Name == r.Name }) {
			err = &FieldError{"name", "is used twice: give each receiver its own"}
		}
		if err != nil {
			return fmt.Errorf("receiver %q: %w", r.Name, err)
		}
	}
	external, ok := parseURL(c.ExternalURL)
	switch {
	case c.ExternalURL != "" && !ok:
		return &FieldError{"external_url", notURL}
	case ok && (external.User != nil || strings.ContainsAny(c.ExternalURL, "?#")):
		return &FieldError{"external_url", "goes into every notification: leave out any user, password, query or fragment"}
	case c.HeartbeatInterval < 0:
		return &FieldError{"heartbeat_interval", "must not be negative"}
	}
	if _, ok := parseURL(c.HeartbeatURL.Reveal()); !ok && !c.HeartbeatURL.IsZero() {
		return &FieldError{"heartbeat_url", notURL}
	}
	return nil
}

const notURL = "must be a whole URL that starts with http:// or https://, with no spaces"

var (
	headerName = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")
	routingKey = regexp.MustCompile(`^[[:graph:]]{32}$`)
)

// Validate returns the first fault, as a *FieldError.
func (r Receiver) Validate() error {
	endpoint, isURL := parseURL(r.URL.Reveal())
	isKind := slices.Contains(kinds, r.Kind)
	switch {
	case r.Name == "":
		return &FieldError{"name", "is missing: give each receiver one"}
	case r.Name == heartbeatName:
		return &FieldError{"name", "is kept for heartbeat_url: choose another"}
	case !isKind:
		return &FieldError{"kind", "must be alertmanager, slack, pagerduty or webhook"}
	case r.URL.IsZero() && r.Kind == PagerDuty:
		return &FieldError{"url", "is missing: give the Integration URL that PagerDuty shows beside the key, which ends in /v2/enqueue"}
	case r.URL.IsZero():
		return &FieldError{"url", "is missing"}
	case !isURL:
		return &FieldError{"url", notURL}
	case r.Kind == PagerDuty && !routingKey.MatchString(r.RoutingKey.Reveal()):
		return &FieldError{"routing_key", "must be the 32 characters of an Events API v2 integration key"}
	case r.Kind != PagerDuty && !r.RoutingKey.IsZero():
		return &FieldError{"routing_key", "is only for pagerduty"}
	case hasControl(r.BearerToken):
		return &FieldError{"bearer_token", "holds a line break or another control character"}
	case !r.BearerToken.IsZero() && endpoint.User != nil:
		return &FieldError{"bearer_token", "cannot go with a user in the url: keep one"}
	case slices.Contains(r.Clusters, ""):
		return &FieldError{"clusters", "has an empty pattern: leave the list out to match all"}
	case slices.Contains(r.Groups, ""):
		return &FieldError{"groups", "has an empty pattern: leave the list out to match all"}
	case r.MinSeverity != "" && r.MinSeverity.Rank() == 0:
		return &FieldError{"min_severity", "must be warning or critical"}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		switch {
		case !headerName.MatchString(name): // not quoted: it may be a whole header, value and all
			return &FieldError{"headers", "has a name that HTTP does not allow: write each as Name: value"}
		case hasControl(r.Headers[name]):
			return &FieldError{"headers", "has a line break or another control character in " + name}
		case strings.EqualFold(name, "Authorization") && (!r.BearerToken.IsZero() || endpoint.User != nil):
			return &FieldError{"headers", "sets Authorization, as does bearer_token or a user in the url: keep one"}
		}
	}
	return nil
}

func hasControl(s Secret) bool { return strings.ContainsFunc(s.Reveal(), unicode.IsControl) }

// parseURL drops the parser's error, which would quote the URL.
func parseURL(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	return u, err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && !strings.Contains(text, " ")
}
