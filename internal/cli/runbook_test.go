package cli_test

import (
	"strings"
	"testing"
)

func TestRunbook(t *testing.T) {
	keepup(t, nil, "runbook").expect(0, `(?m)^no_consumers +The group has no members, and records are waiting\.$`)
	if r := keepup(t, nil, "runbook", "burst").expect(0, `^Input is far above`, "keepup plan GROUP"); strings.Contains(r.stdout, "assignor") {
		t.Errorf("the entry runs on into the next:\n%s", r.stdout)
	}
	entries := keepup(t, nil, "runbook", "unknown", "--json").expect(0).decode()["entries"].([]any)
	if len(entries) != 1 || entries[0].(map[string]any)["name"] != "unknown" {
		t.Errorf("got %v", entries)
	}
	for rule, entry := range map[string]string{"blind": "unknown", "over_limit": "behind", "partitions_offline": "partition_offline", "dead_letters": "dead_letters"} {
		keepup(t, nil, "runbook", rule, "--json").expect(0, `"name": "`+entry+`"`)
	}
	keepup(t, nil, "runbook", "a", "b").expect(2, "give one cause")
	keepup(t, nil, "runbook", "\x1b[2J").expect(2, "keepup runbook lists them")
}
