package config

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/connect"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/notify"
)

var compareExported = cmp.Options{cmpopts.IgnoreUnexported(Config{}, Cluster{}), cmpopts.EquateComparable(notify.Secret{})}

func getenv(key string) string {
	return map[string]string{"HEARTBEAT_URL": "https://beat.example.com/token"}[key]
}

// parseText reads text as etc/keepup.yaml, beside two files that are not on any disk.
func parseText(text string, flags Flags) (*Config, error) {
	flags.File, flags.Getenv = filepath.Join("etc", "keepup.yaml"), getenv
	return parse(flags, []byte(text), func(path string) ([]byte, error) {
		content, found := map[string]string{"etc/secrets/password": " pass word\r\n", "etc/empty": "\n"}[filepath.ToSlash(path)]
		if !found {
			return nil, fs.ErrNotExist
		}
		return []byte(content), nil
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// writeFiles returns the path of keepup.yaml among them.
func writeFiles(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "keepup.yaml")
}

func TestVersion1KeepsItsMeaningHoweverItIsSaved(t *testing.T) {
	defaults := Settings{Limit: 4 * time.Minute, LimitGiven: true, Policy: alert.Policy{
		Hold: 30 * time.Second, BlindHold: 10 * time.Minute, ClearHold: 2 * time.Minute, CatchUpLimit: time.Hour, ForecastHorizon: 20 * time.Minute,
	}}
	want := &Config{
		Interval: 15 * time.Second, ReadBudget: 3 << 19, Retention: 180 * time.Hour, RedactKeys: true, Defaults: defaults,
		Clusters: []Cluster{
			{Name: "prod", Connection: connect.Flags{
				Brokers: []string{"prod-1:9093", "prod-2:9093"}, ConfigFile: filepath.Join("etc", "prod.properties"),
				Properties: []string{"sasl.password= pass word", "ssl.ca.location=" + filepath.Join("etc", "ca.pem")},
			}},
			{
				Name: "staging", Connection: connect.Flags{Brokers: []string{"staging:9092"}}, NoRead: true,
				Groups: []string{"shipping", "billing-*"}, ExcludeGroups: []string{"billing-test-*"}, Topics: []string{"orders"}, ExcludeTopics: []string{"retired"},
			},
		},
		Mutes: []alert.Mute{{
			ID: "config-1", Cluster: "staging", Group: "backfill-*", Reason: "Rebuilding the café index",
			Until: time.Date(2027, 1, 5, 18, 0, 0, 0, time.UTC), FromConfig: true,
		}},
		Notify: notify.Config{
			ExternalURL: "https://keepup.example.com/ops", HeartbeatURL: notify.NewSecret("https://beat.example.com/token"), HeartbeatInterval: time.Minute,
			Receivers: []notify.Receiver{
				{
					Name: "pager", Kind: notify.PagerDuty, URL: notify.NewSecret("https://pager.example.com/v2/enqueue"),
					RoutingKey: notify.NewSecret("00000000000000000000000000000007"), MinSeverity: diagnose.Critical, Clusters: []string{"prod"},
				},
				{
					Name: "hook", Kind: notify.Webhook, URL: notify.NewSecret("https://hooks.example.com/keepup"), BearerToken: notify.NewSecret("token"),
					Headers: map[string]notify.Secret{"X-Team": notify.NewSecret("billing")}, Groups: []string{"billing-*"},
				},
			},
		},
	}
	billing := Settings{10 * time.Minute, alert.Policy{BlindHold: time.Minute, ClearHold: 5 * time.Minute, DeadLetters: true}, []string{"billing-failures"}, nil, true}
	invoices := billing
	invoices.Named = true
	wantSettings := []Settings{billing, invoices, {Limit: 24 * time.Hour, LimitGiven: true, Policy: defaults.Policy}, defaults}

	clean := string(must(os.ReadFile("testdata/v1.yaml")))
	for name, text := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"no last line end": strings.TrimSpace(clean), "trailing spaces": strings.ReplaceAll(clean, "\n", "  \n"), "markers": "---\n" + clean + "---\n",
	} {
		got, err := parseText(text, Flags{})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		settings := []Settings{got.For("prod", "billing-eu"), got.For("prod", "invoices"), got.For("staging", "billing-eu"), got.For("staging", "invoices")}
		if diff := cmp.Diff(want, got, compareExported) + cmp.Diff(wantSettings, settings); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestTheExampleInTheDocsLoads(t *testing.T) {
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(must(os.ReadFile("../../docs/serve.md")))[1]
	c := must(Load(Flags{Getenv: getenv, File: writeFiles(t, map[string]string{
		"keepup.yaml": string(example), "prod.properties": "bootstrap.servers=prod:9092", "secrets/slack-url": "\ufeffhttps://chat.example.com/T0\r\n",
	})}))
	if got := c.For("staging", "shipping"); got.Limit != 2*time.Minute || got.Hold != 15*time.Minute {
		t.Errorf("shipping in staging has %+v", got)
	}
	if got := c.Notify.Receivers[1].URL.Reveal(); got != "https://chat.example.com/T0" || len(c.Warnings) > 0 {
		t.Errorf("got the URL %q, and the warnings %q", got, c.Warnings)
	}
}

func TestTheMostSpecificEntryWins(t *testing.T) {
	c := must(parseText(`
clusters: [{name: eu, brokers: a, groups: [listed, "*"]}, {name: us, brokers: b}]
groups:
  "*": [1m, {cluster: us, limit: 2m}]
  "ship*": 3m
  "shipping-*": 4m
  "ship?": {hold: 9s}
  shi: 5m
  "shi*": 6m
  "a*": 7m
  "*z": 8m
receivers: [{name: hook, kind: webhook, url: "http://h", clusters: eu, groups: [ships, az]}]
`, Flags{}))
	for _, test := range []struct {
		cluster, group string
		minutes        time.Duration
		named          bool
	}{
		{"eu", "other", 1, false}, {"us", "other", 2, false}, {"us", "ships", 3, false}, {"us", "shipping-eu", 4, false},
		{"eu", "shi", 5, true}, {"eu", "shim", 6, false}, {"eu", "az", 7, false}, {"eu", "listed", 1, true}, {"us", "listed", 2, false},
	} {
		if got := c.For(test.cluster, test.group); got.Limit != test.minutes*time.Minute || got.Named != test.named {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
	if got := c.For("eu", "ships").Hold; got != 9*time.Second {
		t.Errorf("a key that only a weaker entry gives is lost: hold is %s", got)
	}
	idle := c.IdleEntries(map[string][]string{"eu": {"ships", "shi"}, "us": {"az"}})
	if diff := cmp.Diff([]string{"shipping-*", "az"}, idle); diff != "" {
		t.Error(diff)
	}
}

func TestFlagsAlone(t *testing.T) {
	env := map[string]string{"KEEPUP_BROKERS": "env:9092", "KEEPUP_WEBHOOK_URL": "http://env/hook", "KEEPUP_HEARTBEAT_URL": "http://env/beat"}
	got := must(Load(Flags{
		Getenv: func(key string) string { return env[key] }, Groups: []string{"shipping"},
		Limit: time.Minute, NoRead: true, RedactKeys: true, HeartbeatURL: "http://flag/beat",
	}))
	want := &Config{
		Clusters: []Cluster{{Name: "default", Connection: connect.Flags{EnvBrokers: "env:9092"}, Groups: []string{"shipping"}, NoRead: true}},
		Interval: 10 * time.Second, RedactKeys: true, Defaults: Settings{Limit: time.Minute, LimitGiven: true, Policy: alert.DefaultPolicy()},
		Notify: notify.Config{
			Receivers:    []notify.Receiver{{Name: "webhook", Kind: notify.Webhook, URL: notify.NewSecret("http://env/hook")}},
			HeartbeatURL: notify.NewSecret("http://flag/beat"),
		},
	}
	if diff := cmp.Diff(want, got, compareExported); diff != "" {
		t.Error(diff)
	}
}

func TestFlagsBesideAFile(t *testing.T) {
	brokers := connect.Flags{Brokers: []string{"flag:9092"}}
	c := must(parseText("groups: {shipping: 2m}", Flags{Connection: brokers, Limit: time.Hour}))
	if c.For("default", "shipping").Limit != 2*time.Minute || c.For("default", "other").Limit != time.Hour || c.Clusters[0].Connection.Brokers[0] != "flag:9092" {
		t.Errorf("got %+v", c)
	}
	_, err := parseText("limit: 1m\nclusters: [{name: a}]", Flags{Connection: brokers, Limit: time.Hour})
	wantError(t, err, "yaml:1: limit: --limit sets this too", "yaml:2: clusters: --brokers sets this too")
}
