//go:build unix

package packaging_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

type rule struct{ Alert, Expr string }

func readRules(t *testing.T) (rules []rule) {
	var file struct{ Groups []struct{ Rules []rule } }
	must(t, yaml.Unmarshal([]byte(read(t, deploy+"prometheus/rules.yml")), &file))
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	if len(rules) == 0 {
		t.Fatal("there are no rules")
	}
	return rules
}

type dashboard struct {
	Templating struct {
		List []struct{ Name, Type, Query string }
	}
	Panels []struct {
		Type, Title string
		Targets     []struct {
			Expr    string
			Instant bool
		}
		FieldConfig struct {
			Defaults struct {
				NoValue  string
				Mappings []struct {
					Type    string
					Options map[string]any
				}
			}
		}
	}
}

func readDashboard(t *testing.T) (d dashboard) {
	must(t, json.Unmarshal([]byte(read(t, deploy+"grafana/keepup.json")), &d))
	if len(d.Panels) == 0 {
		t.Fatal("there are no panels")
	}
	return d
}

func TestGrafanaSaysUnknownWithoutData(t *testing.T) {
	for _, panel := range readDashboard(t).Panels {
		if text := panel.FieldConfig.Defaults.NoValue; !strings.Contains(text, "unknown") {
			t.Errorf("%s shows %q when it has no data", panel.Title, text)
		}
		for _, target := range panel.Targets {
			if (panel.Type == "stat" || panel.Type == "table") && !target.Instant {
				t.Errorf("%s queries a range, so it would show an old value as the present one", panel.Title)
			}
		}
	}
}

func TestRulesPassPromtool(t *testing.T) {
	testbed.NeedApache(t, "it needs promtool")
	run(t, command(deploy+"prometheus", nil, "promtool", "check", "rules", "--lint-fatal", "rules.yml"))
	run(t, command(deploy+"prometheus", nil, "promtool", "test", "rules", "rules_test.yml"))
	tests := read(t, deploy+"prometheus/rules_test.yml")
	for _, r := range readRules(t) {
		if !strings.Contains(tests, "alertname: "+r.Alert+"\n") {
			t.Errorf("%s has no test", r.Alert)
		}
	}
}

type sample struct {
	Metric map[string]string
	Value  [2]any
}

// query fails when the answer is empty.
func query(prometheus, expr string, at time.Time) ([]sample, error) {
	body, err := get(prometheus + "/api/v1/query?" + url.Values{"query": {expr}, "time": {at.Format(time.RFC3339Nano)}}.Encode())
	if err != nil {
		return nil, err
	}
	var answer struct{ Data struct{ Result []sample } }
	if err := json.Unmarshal([]byte(body), &answer); err != nil {
		return nil, err
	}
	if len(answer.Data.Result) == 0 {
		return nil, fmt.Errorf("no data for %s", expr)
	}
	return answer.Data.Result, nil
}

var (
	selector    = regexp.MustCompile(`\bkeepup_\w+(\{[^}]*\})?`)
	labelValues = regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
)

func awaitData(t *testing.T, prometheus, expr string) {
	t.Helper()
	// Each selector must answer too, or a wrong name could hide behind an "or" or an "unless".
	for _, part := range append(selector.FindAllString(expr, -1), expr) {
		testbed.Eventually(t, func() error {
			_, err := query(prometheus, part, time.Now())
			return err
		})
	}
}

func TestEveryQueryFindsDataInPrometheus(t *testing.T) {
	testbed.NeedApache(t, "it needs prometheus")
	beforeAnyScrape := time.Now()
	prometheus, grafana := stage(t), readDashboard(t)

	theDemo := strings.NewReplacer("$cluster", "shop", "$group", ".*")
	for _, variable := range grafana.Templating.List {
		if variable.Type == "query" { // label_values is Grafana's own: this finds the series that have the label
			awaitData(t, prometheus, labelValues.ReplaceAllString(theDemo.Replace(variable.Query), `group by ($2) ($1) unless on ($2) vector(1)`))
		}
	}
	for _, panel := range grafana.Panels {
		for _, target := range panel.Targets {
			awaitData(t, prometheus, theDemo.Replace(target.Expr))
		}
	}

	for _, r := range readRules(t) {
		if strings.HasPrefix(r.Expr, "absent(") {
			_, err := query(prometheus, r.Expr, beforeAnyScrape)
			must(t, err)
		} else {
			awaitData(t, prometheus, r.Expr)
		}
	}
	wantStatus(t, prometheus, grafana, "troubled", "past-the-end", "unknown")
	wantStatus(t, prometheus, grafana, "shop", "order-emails", "ok")
}

// wantStatus checks the word that the status timeline has for a group.
func wantStatus(t *testing.T, prometheus string, grafana dashboard, cluster, group, want string) {
	t.Helper()
	for _, panel := range grafana.Panels {
		if panel.Type != "state-timeline" {
			continue
		}
		testbed.Eventually(t, func() error {
			samples, err := query(prometheus, strings.NewReplacer("$cluster", cluster, "$group", group).Replace(panel.Targets[0].Expr), time.Now())
			if err != nil {
				return err
			}
			shown, _ := panel.FieldConfig.Defaults.Mappings[0].Options[fmt.Sprint(samples[0].Value[1])].(map[string]any)
			if len(samples) != 1 || shown["text"] != want {
				return fmt.Errorf("%s is %v, shown as %v, want %s", group, samples, shown, want)
			}
			return nil
		})
		return
	}
	t.Error("there is no status timeline")
}
