package config

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

// Every mistake below that can hold a secret holds this one.
const password = "hunter2"

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), password) {
			t.Errorf("want %q and no secret, got: %v", part, err)
		}
	}
}

const (
	oneCluster  = "clusters:\n- name: a\n"
	oneReceiver = "receivers:\n- name: a\n  kind: webhook\n"
)

var mistakes = map[string]string{
	"":                                   ":1: the file has no settings",
	"- limit: 2m":                        ":1: the file: give key: value lines",
	"sasl.password=hunter2":              ":1: the file: give key: value lines",
	"new_key: 1\nversion: 2":             ":2: version: this keepup reads version 1",
	"hold: 1m\nlimt: 2m":                 ":2: limt: unknown key",
	"limit: 1m\nlimit: 2m":               ":2: limit: this key is already on line 1",
	"hold: 1m\nlimit: 120":               ":2: limit: give a time with its unit",
	"limit: 0s":                          ":1: limit: give a time",
	"hold: -1m":                          ":1: hold: give a time",
	"limit: hunter2":                     ":1: limit: give a time",
	"limit:":                             ":1: limit: has no value",
	"interval: 1ms":                      "of at least 50ms",
	"history: {retention: 30m}":          "retention: give a time with its unit, such as 90s, 2m or 30d, of at least 1h",
	"read_budget: 4096":                  ":1: read_budget: give a size",
	"redact_keys: hunter2":               ":1: redact_keys: give true or false",
	"limit: 1m\n---\nhold: 1m":           ":3: a second document begins",
	"groups:\n  a: 1m\n\tb: 1m":          ":3: found a tab character",
	"groups:\n  a: 1m\n  b: 1m\n c: 1m":  ":4: did not find expected key",
	"hold: 1m\nlimit: \"hunter2\n\n":     ":2: found unexpected end of stream",
	"groups:\n  a: 1m\n  *-dlt: 1m":      ":3: YAML reads a leading * or &",
	"hold: 1m\nheartbeat_url: *hunter2":  ":2: YAML reads a leading * or &",
	"heartbeat_url: !hunter2":            ":1: heartbeat_url: YAML reads a leading !",
	"hold: 1m\n\n# caf\xe9\nlimit: 1m":   ":3: this is not plain text",
	"heartbeat_url: hunter2":             ":1: heartbeat_url: must be a whole URL",
	"heartbeat_url: ${hunter2}":          "write {env: NAME}",
	"heartbeat_url: {env: hunter2}":      "that environment variable is not set",
	"heartbeat_url: {file: hunter2}":     "cannot read that file",
	"heartbeat_url: {file: empty}":       "that file is empty",
	"heartbeat_url: {file: a, env: b}":   "give either",
	"heartbeat_url: {hunter2}":           ":1: heartbeat_url: unknown key",
	"external_url: http://u:hunter2@h":   ":1: external_url: goes into every notification",
	"groups: [shipping]":                 ":1: groups: give lines such as shipping: 2m",
	"groups:\n  a: 1m\n  \"a\": 2m":      ":3: a: this key is already on line 2",
	"groups:\n  a: [1m, 2m]":             "line 2 is for the same cluster",
	"groups:\n  “a*”: 1m":                ":2: groups: give one name or pattern, in straight quotes",
	"groups:\n  a:\n    cluster: prod":   ":3: cluster: matches no cluster: the clusters are default",
	"groups:\n  a: &a {hold: *a}":        ":2: values are nested more than 100 deep",
	"mutes:\n- reason: all":              ":2: mutes: give a group or a cluster",
	"mutes:\n- {group: a, until: 2027}":  ":2: until: give a time with its zone",
	"clusters:\n- brokers: a":            ":2: clusters: name is missing",
	"clusters:\n- name: a b":             ":2: name: give up to 63 ASCII letters",
	oneCluster + "- name: a":             ":3: name: line 2 has this name already",
	"mutes: [{group: 'shipping '}]":      ":1: group: give one name or pattern, in straight quotes if in any, with no space at either end",
	oneCluster + "  groups: a, b":        ":3: groups: give one name or pattern",
	oneCluster + "  groups: []":          ":3: groups: the list is empty",
	oneCluster + "  properties: hunter2": ":3: properties: give client settings",

	oneCluster + "  exclude_groups: '*'":        ":3: exclude_groups: give names or patterns that leave something",
	oneCluster + "  exclude_groups: ^console.*": ":3: exclude_groups: give names or patterns that leave something",
	oneCluster + "  exclude_groups: a,b":        ":3: exclude_groups: give names or patterns that leave something",

	oneCluster + "  properties:\n    sasl.pasword: hunter2":    ":4: sasl.pasword: Keepup does not read this",
	oneCluster + "  properties:\n    sasl.password: [hunter2]": ":4: sasl.password: give text",
	"groups:\n  a:\n    dead_letter_topics: a-*":               ":3: dead_letter_topics: give a topic's full name",
	"groups:\n  a:\n    ignore_unread: [orders/3-2]":           ":3: ignore_unread: give",
	"ignore_unread: [orders]":                                  ":1: ",
	oneReceiver:                                                ":2: url: is missing",
	oneReceiver + "  url: hunter2":                             ":4: url: must be a whole URL",
	oneReceiver + "  url: http://h\n  routing_key: hunter2":    ":5: routing_key: is only for pagerduty",
	oneReceiver + "  url: http://h\n  clusters: [prod]":        ":5: clusters: matches no cluster",
	oneReceiver + "  url: http://h\n- name: a":                 ":5: name: line 2 has this name already",
}

func TestMistakesGiveTheLineAndNoSecret(t *testing.T) {
	for text, want := range mistakes {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			_, err := parseText(strings.ReplaceAll(text, "\n", lineEnd), Flags{})
			wantError(t, err, want)
		}
	}
}

func TestSeveralMistakesAreReportedAtOnce(t *testing.T) {
	_, err := parseText("limit: 1\nhold: 1m\ninterval: 1", Flags{})
	wantError(t, err, ":1: limit", ":3: interval")
}

func TestBadFlags(t *testing.T) {
	for want, flags := range map[string]Flags{
		"--interval is too short":       {Interval: time.Microsecond},
		"--cluster-name: give":          {ClusterName: "a b"},
		"--webhook-url":                 {WebhookURL: password},
		"heartbeat_url must be a whole": {HeartbeatURL: password},
		"no brokers: pass --brokers":    {},
		"cannot read missing.yaml":      {File: "missing.yaml"},
	} {
		flags.Getenv = getenv
		_, err := Load(flags)
		wantError(t, err, want)
	}
}

func TestClientSettingsAreCheckedInTheWordsOfTheFile(t *testing.T) {
	for settings, want := range map[string]string{
		"":                                    "no brokers: add brokers, or a command_config file",
		"  brokers: a:99999":                  `brokers: "a:99999" has a bad port`,
		"  command_config: client.properties": "client.properties line 2",
		"  brokers: a\n  properties: {security.protocol: TLS}": "security.protocol (in properties)",
	} {
		_, err := Load(Flags{Getenv: getenv, File: writeFiles(t, map[string]string{
			"keepup.yaml": oneCluster + settings, "client.properties": "bootstrap.servers=a\nsecurity.protocol=TLS",
		})})
		wantError(t, err, "keepup.yaml:2: cluster a: ", want)
	}
}

func TestHugeFilesAreRefused(t *testing.T) {
	_, err := Load(Flags{Getenv: getenv, File: writeFiles(t, map[string]string{"keepup.yaml": strings.Repeat("# padding\n", 60_000)})})
	wantError(t, err, "larger than the limit of 512 KiB")

	var references strings.Builder
	references.WriteString("groups:\n  first: {dead_letter_topics: &many [" + strings.Repeat("t,", 5000) + "]}\n")
	for i := range 5000 {
		fmt.Fprintf(&references, "  g%d: {dead_letter_topics: *many}\n", i)
	}
	_, err = parseText(references.String(), Flags{})
	wantError(t, err, "more than 200000 values")
}

func FuzzParse(f *testing.F) {
	f.Add(string(must(os.ReadFile("testdata/v1.yaml"))))
	for text := range mistakes {
		f.Add(text)
	}
	placed := regexp.MustCompile(`^etc.keepup\.yaml:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parseText(text, Flags{})
		if err != nil {
			if !placed.MatchString(err.Error()) || strings.Contains(err.Error(), password) {
				t.Fatalf("no line, or a secret: %v", err)
			}
		} else if len(c.Clusters) == 0 || c.Interval < minInterval || c.For(c.Clusters[0].Name, "a").Limit <= 0 {
			t.Fatalf("accepted %+v", c)
		}
	})
}
