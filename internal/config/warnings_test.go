package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func wantWarnings(t *testing.T, got []string, beginnings ...string) {
	t.Helper()
	if len(got) != len(beginnings) {
		t.Fatalf("want %q, got %q", beginnings, got)
	}
	for i, want := range beginnings {
		if !strings.Contains(got[i], want) {
			t.Errorf("want %q in %q", want, got[i])
		}
	}
}

func TestPatternsThatCannotMeanWhatTheySay(t *testing.T) {
	for _, pattern := range []string{
		"^billing", "billing$", "billing-.*", "billing_.*", ".*", ".*-dlq", "billing.+", "a|b", "(a)", "shard-[0-9]", `shard\d`, "{a,b}", "a,b",
		"shipping ", "\tshipping", "shipping\u00a0", "\ufeffshipping", "shipping\u200b", `"shipping"`, "‘shipping’",
	} {
		if PatternFault(pattern) == "" {
			t.Errorf("%q passes", pattern)
		}
	}
	for _, pattern := range []string{"*", "billing-*", "com.acme.*", "shard-?", "$Default", "my group", "a+b", "日本"} {
		if fault := PatternFault(pattern); fault != "" {
			t.Errorf("%q %s", pattern, fault)
		}
	}
}

func TestARegularExpressionIsFlaggedWhereverItStands(t *testing.T) {
	c := must(parseText(`
clusters:
  - {name: prod, brokers: a, groups: ["^a"], exclude_groups: ["b-.*"]}
  - {name: test, brokers: a, topics: ["c|d"], exclude_topics: ["e-.*"]}
mutes: [{group: "^f"}]
receivers: [{name: chat, kind: slack, url: "https://chat.example.com", groups: ["^billing-.*", "orders-*"]}]
groups:
  "g-.*": 2m
`, Flags{}))
	wantWarnings(t, c.Warnings, `:3: groups: "^a" looks like a regular expression`, `:3: exclude_groups: "b-.*"`, `:4: topics: "c|d"`,
		`:4: exclude_topics: "e-.*"`, `:5: group: "^f"`, `:6: groups: "^billing-.*"`, `:8: groups: "g-.*"`)
}

func TestSlipsInFlags(t *testing.T) {
	c := must(parseText("version: 1", Flags{
		Groups: []string{"shipping ", "^billing"}, Topics: []string{"orders", " returns", "pay-.*"}, HeartbeatURL: "https://beat.example.com",
	}))
	wantWarnings(t, c.Warnings, `a GROUP argument: "shipping " starts or ends with a space`, `"^billing"`, `--topic: "pay-.*"`, "a heartbeat but no receiver")
	if diff := cmp.Diff([]string{"orders", "returns", "pay-.*"}, c.Clusters[0].Topics); diff != "" {
		t.Error(diff)
	}
	wantWarnings(t, must(parseText("version: 1", Flags{HeartbeatURL: "https://beat.example.com", WebhookURL: "https://hook.example.com"})).Warnings)
}

func TestTheWatchedGroupsSettleWhatIsASlip(t *testing.T) {
	c := must(parseText(`
receivers: [{name: chat, kind: slack, url: "https://chat.example.com", groups: ["shippnig", "orders"]}]
groups: {"billing.*": 2m, "job[1]": 2m, "com.acme.*": 2m, not-deployed-yet: 2m}
`, Flags{}))
	wantWarnings(t, c.Slips(nil), `"job[1]"`)
	wantWarnings(t, c.Slips([]string{"shipping", "orders", "billing-eu", "job[1]", "com.acme.mail"}),
		`"shippnig" matches no watched group`, `"billing.*" matches no watched group, and looks like a regular expression`)
}
