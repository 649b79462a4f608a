package config

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/keepup-kafka/keepup/internal/connect"
	"github.com/keepup-kafka/keepup/internal/notify"
)

// Flags is what the command line gave. A zero field was not given.
type Flags struct {
	File   string
	Getenv func(string) string

	// These describe one cluster, so they cannot go with a file that lists clusters.
	Connection     connect.Flags
	ClusterName    string
	Groups, Topics []string

	Limit, Hold, Interval, Timeout        time.Duration
	NoRead, RedactKeys                    bool
	ExternalURL, WebhookURL, HeartbeatURL string
}

// addFlags refuses a setting that the file has too: if the flag won, an edit and a reload would do nothing.
// The environment yields to both.
func (f *file) addFlags(flags Flags) error {
	connection := flags.Connection
	for _, s := range []struct {
		flag, key string
		given     bool
	}{
		{"--brokers", "clusters", len(connection.Brokers) > 0},
		{"--command-config", "clusters", connection.ConfigFile != ""},
		{"-X", "clusters", len(connection.Properties) > 0},
		{"--cluster-name", "clusters", flags.ClusterName != ""},
		{"a GROUP argument", "clusters", len(flags.Groups) > 0},
		{"--topic", "clusters", len(flags.Topics) > 0},
		{"--limit", "limit", flags.Limit > 0},
		{"--hold", "hold", flags.Hold > 0},
		{"--interval", "interval", flags.Interval > 0},
		{"--redact-keys", "redact_keys", flags.RedactKeys},
		{"--external-url", "external_url", flags.ExternalURL != ""},
		{"--webhook-url", "receivers", flags.WebhookURL != ""},
		{"--heartbeat-url", "heartbeat_url", flags.HeartbeatURL != ""},
	} {
		if v, found := f.given[s.key]; found && s.given {
			v.failf("%s sets this too: give it in one place", s.flag)
		}
	}
	f.Defaults.Limit, f.Defaults.Hold = cmp.Or(flags.Limit, f.Defaults.Limit), cmp.Or(flags.Hold, f.Defaults.Hold)
	f.Defaults.LimitGiven = f.Defaults.LimitGiven || flags.Limit > 0
	f.Interval, f.Timeout = cmp.Or(flags.Interval, f.Interval), flags.Timeout
	f.RedactKeys = f.RedactKeys || flags.RedactKeys
	f.Notify.ExternalURL = cmp.Or(flags.ExternalURL, f.Notify.ExternalURL)
	if f.Interval < minInterval {
		return fmt.Errorf("--interval is too short: give at least %s", minInterval)
	}
	return cmp.Or(f.addCluster(flags), f.addURLs(flags), f.err())
}

func (f *file) addCluster(flags Flags) error {
	if len(f.Clusters) == 0 {
		cluster := Cluster{Name: cmp.Or(flags.ClusterName, DefaultCluster), Connection: flags.Connection, Groups: flags.Groups}
		for _, group := range flags.Groups {
			f.notePattern(ofGroups, "a GROUP argument", group)
		}
		for _, topic := range flags.Topics {
			topic = TrimPattern(topic) // no topic has a space in its name, but --topic "a, b" gives one
			f.notePattern(ofOthers, "--topic", topic)
			cluster.Topics = append(cluster.Topics, topic)
		}
		if !plainName.MatchString(cluster.Name) {
			return errors.New("--cluster-name: give " + nameForm)
		}
		cluster.Connection.EnvBrokers = flags.Getenv("KEEPUP_BROKERS")
		f.Clusters = []Cluster{cluster}
	}
	for i := range f.Clusters {
		f.Clusters[i].NoRead = f.Clusters[i].NoRead || flags.NoRead
	}
	return nil
}

func (f *file) addURLs(flags Flags) error {
	if address := cmp.Or(flags.WebhookURL, flags.Getenv("KEEPUP_WEBHOOK_URL")); address != "" && len(f.Notify.Receivers) == 0 {
		webhook := notify.Receiver{Name: "webhook", Kind: notify.Webhook, URL: notify.NewSecret(address)}
		if err := webhook.Validate(); err != nil {
			return fmt.Errorf("--webhook-url or KEEPUP_WEBHOOK_URL: the %w", err)
		}
		f.Notify.Receivers = []notify.Receiver{webhook}
	}
	if f.Notify.HeartbeatURL.IsZero() {
		f.Notify.HeartbeatURL = notify.NewSecret(cmp.Or(flags.HeartbeatURL, flags.Getenv("KEEPUP_HEARTBEAT_URL")))
	}
	return nil
}
