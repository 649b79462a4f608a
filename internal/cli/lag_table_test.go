package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/keepup-kafka/keepup/internal/lag"
)

func shop() *lag.Snapshot {
	owner := &lag.Owner{ClientID: "worker-1", Host: "10.0.0.7"}
	exact := func(topic string, partition int32, seconds float64, offsets int64) lag.Partition {
		return lag.Partition{Topic: topic, Partition: partition, Committed: new(int64(0)),
			LagSeconds: &seconds, LagOffsets: &offsets, Precision: lag.Exact, Owner: owner}
	}
	estimated, abandoned, overtaken := exact("mail", 0, 42, 7), exact("legacy", 0, 864000, 9), exact("clicks", 0, 30, 300)
	estimated.Precision, estimated.Reason = lag.Estimated, "no Read"
	abandoned.Abandoned, abandoned.Owner = true, nil
	overtaken.LostOffsets = new(int64(400))
	offline := lag.Partition{Topic: "payments", Partition: 1, Precision: lag.Unknown, Reason: "no leader", Owner: owner}

	snapshot := &lag.Snapshot{}
	for name, partitions := range map[string][]lag.Partition{
		"shipping":  {exact("orders", 3, 1, 2), exact("orders", 4, 1204.2, 11900)},
		"billing":   {exact("payments", 0, 2.5, 12), offline},
		"mailer":    {estimated, abandoned},
		"analytics": {overtaken},
		"audit":     {exact("orders", 0, 0, 0)},
	} {
		g := lag.Group{Name: name, State: "Stable", Members: new(3), Partitions: partitions}
		g.Summarize()
		snapshot.Groups = append(snapshot.Groups, g)
	}
	snapshot.SortWorstFirst(defaultLimit)
	return snapshot
}

func TestTableLeadsWithTheWorstAndFoldsTheHealthy(t *testing.T) {
	want := `5 groups: 1 behind, 1 unknown, 3 ok (limit 5m).

GROUP         STATUS       LAG  OFFSETS LEFT  OWNER
shipping      behind     20m4s        11,902  3 members
  orders/4    behind     20m4s        11,900  worker-1 on 10.0.0.7
  and 1 more within the limit
billing       unknown    ≥2.5s           ≥12  3 members; worst is payments/0
  payments/1  unknown        ?             ?  worker-1 on 10.0.0.7 [1]
  and 1 more within the limit
mailer        ok          ~42s             7  3 members; worst is mail/0 [2]
  legacy/0    abandoned    10d             9  none [3]
  and 1 more within the limit
analytics     ok           30s           300  3 members
  clicks/0    ok           30s           300  worker-1 on 10.0.0.7; 400 offsets lost to retention
audit         ok            0s             0  3 members

[1] unknown: no leader
[2] estimated: no Read
[3] abandoned: the group no longer subscribes to the topic, so this is left out of its lag
`
	if diff := cmp.Diff(want, (&lagTable{limit: 5 * time.Minute}).render(shop())); diff != "" {
		t.Error(diff)
	}
	if all := (&lagTable{limit: 5 * time.Minute, all: true}).render(shop()); strings.Count(all, "\n  ") != 8 || strings.Contains(all, "more") {
		t.Errorf("want a row for each of 8 partitions:\n%s", all)
	}
	if coloured := (&lagTable{limit: 5 * time.Minute, colour: true}).render(shop()); !strings.Contains(coloured, "\x1b[1;31mbehind\x1b[0m") {
		t.Errorf("want behind in red: %q", coloured)
	}
}

func TestGroupsThatFailAlikeShareALine(t *testing.T) {
	errs := []lag.Error{{Message: "groups may be missing"}, {Group: "x", Message: "denied"}}
	for _, group := range []string{"a", "b", "c", "d", "e"} {
		errs = append(errs, lag.Error{Group: group, Message: "stalled"})
	}
	errs = append(errs, lag.Error{Group: "y", Message: "denied"}, lag.Error{Group: "z", Message: "no such group"})
	want := []string{"groups may be missing", `groups "x", "y": denied`, `groups "a", "b", "c" and 2 more: stalled`, `group "z": no such group`}
	if diff := cmp.Diff(want, foldErrors(errs)); diff != "" {
		t.Error(diff)
	}
}
