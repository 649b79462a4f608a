package notify

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestBadReceiversNameTheirField(t *testing.T) {
	const good = "name: a, kind: webhook, url: 'http://127.0.0.1/hunter2'"
	for text, field := range map[string]string{
		good + ", bearer_token: hunter2, headers: {X-Key: hunter2}, groups: ['a*'], min_severity: critical": "",
		"kind: slack":                  "name",
		"name: heartbeat, kind: slack": "name",
		"name: first, kind: slack, url: 'http://127.0.0.1'":                         "name",
		"name: a, kind: email":                                                      "kind",
		"name: a, kind: pagerduty":                                                  "url",
		"name: a, kind: slack, url: 127.0.0.1/hunter2":                              "url",
		"name: a, kind: slack, url: 'http://u:hunter2%@127.0.0.1'":                  "url",
		"name: a, kind: pagerduty, url: 'http://127.0.0.1', routing_key: hunter2":   "routing_key",
		"name: a, kind: slack, url: 'http://u:hunter2@127.0.0.1', bearer_token: x":  "bearer_token",
		good + ", routing_key: hunter2":                                             "routing_key",
		good + `, bearer_token: "hunter2\n"`:                                        "bearer_token",
		good + ", headers: {'X-Key: hunter2': ''}":                                  "headers",
		good + `, headers: {X-Key: "hunter2\r\nX-Other: 1"}`:                        "headers",
		good + ", bearer_token: hunter2, headers: {authorization: 'Basic hunter2'}": "headers",
		good + ", clusters: ['']":                                                   "clusters",
		good + ", groups: ['']":                                                     "groups",
		good + ", min_severity: info":                                               "min_severity",
	} {
		var r Receiver
		must(t, yaml.Unmarshal([]byte("{"+text+"}"), &r))
		wantFault(t, Config{Receivers: []Receiver{{Name: "first", Kind: Slack, URL: NewSecret("http://127.0.0.1")}, r}}, field)
	}
	wantFault(t, Config{ExternalURL: "keepup.example"}, "external_url")
	wantFault(t, Config{ExternalURL: "https://u:hunter2@keepup.example"}, "external_url")
	wantFault(t, Config{HeartbeatURL: NewSecret("hunter2")}, "heartbeat_url")
	wantFault(t, Config{HeartbeatInterval: -1}, "heartbeat_interval")
}

func wantFault(t *testing.T, c Config, field string) {
	t.Helper()
	err := c.Validate()
	fault, _ := errors.AsType[*FieldError](err)
	if (err == nil) != (field == "") || err != nil && (fault.Field != field || strings.Contains(err.Error(), secret)) {
		t.Errorf("%+v: got %v, want a fault in %q", c, err, field)
	}
}

func TestASecretIsNeverPrinted(t *testing.T) {
	s := NewSecret(secret)
	r := Receiver{URL: s, Headers: map[string]Secret{"X-Key": s}}
	var out strings.Builder
	for _, value := range []any{s, &s, r, struct{ unexported Receiver }{r}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
			fmt.Fprintf(&out, verb, value)
		}
		must(t, json.NewEncoder(&out).Encode(value))
		must(t, yaml.NewEncoder(&out).Encode(value))
		slog.New(slog.NewTextHandler(&out, nil)).Info("config", "value", value)
	}
	if strings.Contains(out.String(), secret) || s.Reveal() != secret || s != NewSecret(secret) {
		t.Errorf("got %s", &out)
	}
}
