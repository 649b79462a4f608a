package checklist_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/checklist"
	"github.com/keepup-kafka/keepup/internal/consumerconfig"
	"github.com/keepup-kafka/keepup/internal/keys"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/wire"
)

type (
	evidence = checklist.Evidence
	edit     func(*evidence)
)

func kept(name string, hours int, more ...string) checklist.Settings {
	s := checklist.Settings{Name: name, Configs: map[string]string{"cleanup.policy": "delete", "retention.ms": fmt.Sprint(hours * 3600_000), "retention.bytes": "-1"}}
	for _, setting := range more {
		key, value, _ := strings.Cut(setting, "=")
		s.Configs[key] = value
	}
	return s
}

// ready is a group of two members with nothing wrong that can be seen.
func ready() *evidence {
	members := []lag.Owner{{MemberID: "a", InstanceID: "a"}, {MemberID: "b", InstanceID: "b"}}
	g := &lag.Group{Name: "shipping", Type: lag.Classic, State: "Stable", Detail: &lag.GroupDetail{Members: members, Assignor: "cooperative-sticky"}}
	report := &keys.Report{Balance: keys.Balance{Verdict: keys.Even}, Sample: keys.Coverage{WindowSeconds: new(3600.0)}}
	for i := range int32(4) {
		g.Partitions = append(g.Partitions, lag.Partition{
			Topic: "orders", Partition: i, Owner: &members[i%2], Committed: new(int64(1)), LagSeconds: new(1.0), Detail: &lag.PartitionDetail{},
		})
		report.Partitions = append(report.Partitions, keys.Partition{Partition: i, Records: new(int64(100 - i)), Bytes: new(int64(3600_000))})
	}
	g.Summarize()
	return &evidence{Time: time.Now(), Group: g, Limit: 5 * time.Minute, Topics: []checklist.Topic{
		{Settings: kept("orders", 168), Keys: report, DeadLetters: []checklist.Settings{kept("orders-dlt", 336)}},
	}}
}

func config(lines ...string) edit {
	return func(e *evidence) {
		var err error
		if e.Config, err = consumerconfig.Parse(strings.Join(lines, "\n"), false, consumerconfig.Options{}); err != nil {
			panic(err)
		}
	}
}

const java, librdkafka, spring, anyClient = "key.deserializer=K", "sasl.username=u", "spring.kafka.bootstrap-servers=k", "group.id=shipping"

func takes(d time.Duration) edit { return func(e *evidence) { e.RecordTime = d } }

func assignor(name string) edit { return func(e *evidence) { e.Group.Detail.Assignor = name } }

func lagging(seconds float64) edit {
	return func(e *evidence) { e.Group.Partitions[0].LagSeconds, e.Group.LagSeconds = &seconds, &seconds }
}

func source(s checklist.Settings) edit { return func(e *evidence) { e.Topics[0].Settings = s } }

func deadLetters(s ...checklist.Settings) edit {
	return func(e *evidence) { e.Topics[0].DeadLetters = s }
}

func stopped(e *evidence) { e.Group.Detail, e.Group.State = &lag.GroupDetail{}, "Empty" }

func skewed(e *evidence) { e.Topics[0].Keys.Verdict = keys.DominantKey }

func split(e *evidence) {
	e.Topics[0].Keys.SplitKeys, e.Topics[0].Keys.Warnings = 1, []string{"Order is broken already"}
}

func oneOwnsAll(e *evidence) {
	for i := range e.Group.Partitions {
		e.Group.Partitions[i].Owner = &e.Group.Detail.Members[0]
	}
}

func noted(age time.Duration) edit {
	return func(e *evidence) {
		for _, p := range e.Group.Partitions {
			p.Detail.Note = &wire.Note{WrittenAt: e.Time.Add(-age)}
		}
	}
}

func TestEachLine(t *testing.T) {
	denied := errors.New("DescribeConfigs is denied")
	for i, c := range []struct {
		want, says string
		edits      []edit
	}{
		{"key_skew pass", "", nil},
		{"key_skew warn", "keepup keys --suggest orders", []edit{skewed}},
		{"key_skew fail", "over the limit", []edit{skewed, lagging(301)}},
		{"key_skew cannot_tell", "denied", []edit{func(e *evidence) { e.Topics[0].Keys, e.Topics[0].KeysErr = nil, denied }}},
		{"key_skew cannot_tell", "real traffic", []edit{func(e *evidence) { e.Topics[0].Keys.Verdict = keys.TooLittleTraffic }}},
		{"key_skew fail", "over the limit", []edit{skewed, lagging(301), split}},
		{"key_skew warn", "broken already", []edit{split}},
		{"key_skew cannot_tell", "Compaction", []edit{source(kept("orders", 1, "cleanup.policy=compact")), func(e *evidence) { e.Topics[0].Keys.Sample.Offsets = 9000 }}},

		{"members warn", "standbys", []edit{oneOwnsAll}},
		{"members warn", "spreads all topics", []edit{oneOwnsAll, assignor("range")}},
		{"members pass", "room for 2 more", nil},
		{"members warn", "no members", []edit{stopped}},
		{"members fail", "waited 1h", []edit{stopped, lagging(3600)}},
		{"members warn", "Run at most 1 member", []edit{func(e *evidence) { e.Group.Partitions = e.Group.Partitions[:1] }}},
		{"members cannot_tell", "PreparingRebalance", []edit{func(e *evidence) { e.Group.State = "PreparingRebalance" }}},

		{"rebalancing pass", "cooperative", nil},
		{"rebalancing pass", "consumer protocol", []edit{assignor("range"), func(e *evidence) { e.Group.Type = lag.Consumer }}},
		{"rebalancing warn", "partition.assignment.strategy=cooperative-sticky", []edit{assignor("sticky"), config(librdkafka)}},
		{"rebalancing warn", "spring.kafka.consumer.properties.partition.assignment.strategy=org.", []edit{assignor("range"), config(spring)}},
		{"rebalancing warn", "running members are not", []edit{config(java)}},
		{"rebalancing warn", "lists the range", []edit{stopped, config("partition.assignment.strategy=a.CooperativeStickyAssignor, a.RangeAssignor")}},
		{"rebalancing warn", "will refuse it", []edit{stopped, config(spring, "spring.kafka.properties.partition.assignment.strategy=cooperative-sticky")}},
		{"rebalancing pass", "group.protocol=consumer", []edit{stopped, config("group.protocol=CONSUMER")}},
		{"rebalancing fail", "Remove session.timeout.ms", []edit{config("group.protocol=consumer", "session.timeout.ms=9000")}},
		{"rebalancing fail", "Remove partition.assignment", []edit{stopped, config("group.protocol=consumer", "partition.assignment.strategy=range")}},
		{"rebalancing warn", "first deploy with both", []edit{assignor("roundrobin"), config(java)}},
		{"rebalancing cannot_tell", "only while", []edit{stopped}},
		{"rebalancing cannot_tell", "ours", []edit{assignor("ours")}},

		{"static_membership pass", "", nil},
		{"static_membership warn", "1 of 2", []edit{func(e *evidence) { e.Group.Detail.Members[0].InstanceID = "" }}},
		{"static_membership warn", "Set Config.InstanceID", []edit{noted(time.Second), func(e *evidence) { e.Group.Detail.Members[0].InstanceID = "" }}},
		{"static_membership cannot_tell", "each gets its own", []edit{stopped, config("group.instance.id=a")}},

		{"commit_mode cannot_tell", "--consumer-config", nil},
		{"commit_mode pass", "Streams", []edit{assignor("stream"), config(java)}},
		{"poll_interval fail", "1,000 (the default)", []edit{assignor("stream"), config(anyClient), takes(300 * time.Millisecond)}},
		{"commit_mode pass", "library", []edit{noted(time.Second)}},
		{"commit_mode cannot_tell", "", []edit{noted(time.Hour)}},
		{"commit_mode warn", "enable.auto.commit=false", []edit{config(java)}},
		{"commit_mode pass", "", []edit{config(java, "enable.auto.commit=False")}},
		{"commit_mode fail", "enable.auto.offset.store=false", []edit{config(librdkafka)}},
		{"commit_mode pass", "", []edit{config("enable.auto.offset.store=false")}},
		{"commit_mode pass", "defaults to false", []edit{config(spring)}},
		{"commit_mode warn", "spring.kafka.consumer.enableAutoCommit=false", []edit{config("spring.kafka.consumer.enableAutoCommit=true")}},
		{"commit_mode cannot_tell", "--client", []edit{config(anyClient)}},
		{"commit_mode fail", "", []edit{config(anyClient), func(e *evidence) { e.Group.Detail.Members[0].ClientID = "rdkafka" }}},
		{"commit_mode cannot_tell", "placeholder", []edit{config(java, "enable.auto.commit=${AUTO}")}},

		{"poll_interval cannot_tell", "", []edit{takes(time.Second)}},
		{"poll_interval cannot_tell", "leave each record 600ms", []edit{config(java)}},
		{"poll_interval fail", "max.poll.records=150, or max.poll.interval.ms=1000000", []edit{config(java), takes(time.Second)}},
		{"poll_interval fail", "", []edit{config(java), takes(600 * time.Millisecond)}},
		{"poll_interval warn", "spring.kafka.consumer.max-poll-records=375", []edit{config(spring), takes(400 * time.Millisecond)}},
		{"poll_interval pass", "", []edit{config("max.poll.records=150"), takes(time.Second)}},
		{"poll_interval fail", "max.poll.records=1 and max.poll.interval.ms=1200000", []edit{config(java), takes(10 * time.Minute)}},
		{"poll_interval pass", "One record", []edit{config(librdkafka), takes(time.Minute)}},
		{"poll_interval cannot_tell", "--client", []edit{config(anyClient), takes(time.Second)}},

		{"dead_letter_topic pass", "for 14d", nil},
		{"dead_letter_topic fail", "Create orders-dlt with retention.ms=1209600000", []edit{deadLetters()}},
		{"dead_letter_topic cannot_tell", "denied", []edit{deadLetters(), func(e *evidence) { e.Topics[0].Hidden = denied }}},
		{"dead_letter_topic fail", "", []edit{deadLetters(kept("a", 400), kept("b", 24))}},
		{"dead_letter_topic warn", "", []edit{deadLetters(kept("a", 168))}},
		{"dead_letter_topic pass", "for ever", []edit{deadLetters(kept("a", 0, "retention.ms=-1"))}},
		{"dead_letter_topic fail", "compacted", []edit{deadLetters(kept("a", 400, "cleanup.policy=compact,delete"))}},
		{"dead_letter_topic warn", "retention.bytes=-1", []edit{deadLetters(kept("a", 400, "retention.bytes=5"))}},
		{"dead_letter_topic cannot_tell", "denied", []edit{source(checklist.Settings{Err: denied})}},

		{"retention pass", "for 7d", nil},
		{"retention pass", "for ever", []edit{source(kept("orders", 1, "cleanup.policy=compact")), lagging(9999)}},
		{"retention warn", "", []edit{lagging(2 * 86400)}},
		{"retention fail", "retention.ms=1382400000", []edit{lagging(4 * 86400)}},
		{"retention warn", "overnight", []edit{source(kept("orders", 2))}},
		{"retention fail", "by retention.bytes", []edit{source(kept("orders", 168, "retention.bytes=100000"))}},
		{"retention cannot_tell", "not seen", []edit{source(kept("orders", 168, "retention.bytes=100000")), func(e *evidence) { *e.Topics[0].Keys.Sample.WindowSeconds = 2 }}},
		{"retention fail", "deleted 7 offsets", []edit{func(e *evidence) { e.Group.Partitions[1].LostOffsets = new(int64(7)) }}},
		{"retention cannot_tell", "not known", []edit{func(e *evidence) { e.Group.Partitions[1].LagSeconds = nil }}},
		{"retention cannot_tell", "do not give", []edit{source(checklist.Settings{})}},

		{"limit cannot_tell", "--server", nil},
		{"limit warn", "default", []edit{func(e *evidence) { e.Server = &checklist.Server{Alerts: true} }}},
		{"receiver cannot_tell", "--server", nil},
		{"receiver fail", "No receiver", []edit{func(e *evidence) { e.Server = &checklist.Server{} }}},
		{"idempotence cannot_tell", "", []edit{noted(0)}},
		{"timeouts cannot_tell", "", []edit{noted(0)}},
	} {
		e := ready()
		for _, apply := range c.edits {
			apply(e)
		}
		var got []string
		for _, line := range checklist.Run(e, nil) {
			if line.Status != checklist.Pass && line.Fix == "" {
				t.Errorf("case %d: no next step in %+v", i, line)
			}
			if strings.HasPrefix(c.want, line.Check+" ") {
				got = append(got, fmt.Sprint(line.Check, " ", line.Status, ": ", line.Evidence, " ", line.Fix))
			}
		}
		if len(got) != 1 || !strings.HasPrefix(got[0], c.want) || !strings.Contains(got[0], c.says) {
			t.Errorf("case %d: got %q, want %s with %q", i, got, c.want, c.says)
		}
	}
}
