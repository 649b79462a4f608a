package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/cli"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

type result struct {
	t              *testing.T
	code           int
	stdout, stderr string
}

func run(ctx context.Context, stdout, stderr io.Writer, kafka *testbed.Cluster, args ...string) int {
	env := map[string]string{}
	if kafka != nil {
		env["KEEPUP_BROKERS"] = strings.Join(kafka.Brokers, ",")
		args = append([]string{args[0], "--timeout", "1m"}, args[1:]...)
	}
	return cli.Run(ctx, args, cli.Environment{Stdout: stdout, Stderr: stderr, Getenv: func(key string) string { return env[key] }})
}

func keepup(t *testing.T, kafka *testbed.Cluster, args ...string) result {
	var stdout, stderr bytes.Buffer
	code := run(t.Context(), &stdout, &stderr, kafka, args...)
	return result{t, code, stdout.String(), stderr.String()}
}

// expect checks the exit code, and that each pattern matches one of the two streams.
func (r result) expect(code int, patterns ...string) result {
	r.t.Helper()
	output := r.stdout + r.stderr
	if r.code != code || strings.Contains(output, "\x1b") {
		r.t.Errorf("want exit %d and no escape code, got %d:\n%s", code, r.code, output)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(output) {
			r.t.Errorf("no %s in:\n%s", pattern, output)
		}
	}
	return r
}

func (r result) decode() (document map[string]any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &document); err != nil {
		r.t.Fatalf("%v in:\n%s%s", err, r.stdout, r.stderr)
	}
	return document
}

// behind stages a group that is three hours behind on partition 0 and caught up on partition 1.
func behind(kafka *testbed.Cluster) (group, topic string) {
	group, topic = testbed.Name("group"), kafka.Topic(2)
	kafka.Produce(testbed.Records(topic, 0, 1500, testbed.Ago(3*time.Hour))...)
	kafka.Commit(group, topic, 100, 0)
	return group, topic
}

func TestLagExitCodes(t *testing.T) {
	kafka := testbed.Kafka(t)
	group, topic := behind(kafka)
	partial := testbed.Name("partial")
	kafka.Commit(partial, topic, 1500, 7)

	keepup(t, kafka, "lag", group).expect(0, group+` +behind +3h\d*m? +1,400`, topic+`/0 +behind`)
	keepup(t, kafka, "lag", group, "--max", "2m").expect(1, "over --max 2m")
	keepup(t, kafka, "lag", group, "--max", "4h").expect(0, "1 ok")
	keepup(t, kafka, "lag", group, "--max", "2m", "--no-read").expect(1, `~3h`, "estimated")
	keepup(t, kafka, "lag", partial).expect(0, "1 unknown")
	keepup(t, kafka, "lag", partial, "--json").expect(0, `"status": "unknown"`)
	keepup(t, kafka, "lag", group, "--max", "2m", "--limit", "1m").expect(2, "only one of")
	keepup(t, kafka, "lag", partial, "--max", "4h").expect(2, "some lag is unknown")
	keepup(t, kafka, "lag", partial, group, "--max", "2m").expect(1)
	keepup(t, kafka, "lag", group, "misspelt", "--max", "4h").expect(2, `"misspelt": no such group`)
	keepup(t, kafka, "lag", group, "misspelt*", "--max", "4h").expect(2, `no group matches "misspelt\*"`)
	keepup(t, kafka, "lag", group, "--topic", topic+",misspelt", "--max", "4h").expect(2, `"misspelt"`)
	keepup(t, kafka, "lag", "misspelt").expect(2, "no such group")
	keepup(t, kafka, "lag", "misspelt*").expect(2, "no group matches")
}

func TestLagJSONKeepsTheContract(t *testing.T) {
	kafka := testbed.Kafka(t)
	group, topic, stamped := testbed.Name("group"), kafka.Topic(1), testbed.Ago(time.Hour)
	kafka.Produce(testbed.Records(topic, 0, 220, stamped)...)
	kafka.Commit(group, topic, 100)

	got := keepup(t, nil, "lag", group, "--json", "--timeout", "1m", "--bootstrap-server", kafka.Brokers[0]).expect(0).decode()
	at, err := time.Parse(time.RFC3339, got["time"].(string))
	if err != nil {
		t.Fatal(err)
	}
	seconds := float64(at.Sub(stamped).Milliseconds()) / 1000
	want := map[string]any{"time": got["time"], "errors": []any{}, "groups": []any{map[string]any{
		"group": group, "type": "classic", "state": "Empty", "members": 0.0, "lag_seconds": seconds, "complete": true,
		"status": "behind", "limit_seconds": 300.0,
		"partitions": []any{map[string]any{
			"topic": topic, "partition": 0.0, "committed": 100.0, "start": 0.0, "end": 220.0, "lag_offsets": 120.0, "lost_offsets": 0.0,
			"lag_seconds": seconds, "precision": "exact", "owner": nil, "waiting_offset": 100.0,
		}},
	}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}

func TestWatchFollowsTheGroupUntilInterrupted(t *testing.T) {
	kafka := testbed.Kafka(t)
	group, topic := behind(kafka)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var offsets []int64
	code := run(ctx, writerFunc(func(line []byte) {
		var snapshot lag.Snapshot
		if err := json.Unmarshal(line, &snapshot); err != nil || bytes.Count(line, []byte("\n")) != 1 {
			t.Fatalf("want one line of JSON, got %q: %v", line, err)
		}
		kafka.Commit(group, topic, 1500)
		if offsets = append(offsets, *snapshot.Groups[0].Partitions[0].LagOffsets); len(offsets) == 2 {
			interrupt()
		}
	}), io.Discard, kafka, "lag", group, "--watch", "--json", "--interval", "10ms")
	if code != 0 || !cmp.Equal(offsets, []int64{1400, 0}) {
		t.Errorf("exit %d after offsets %v", code, offsets)
	}

	kafka.Commit(group, topic, 0)
	keepup(t, kafka, "lag", group, "--watch", "--max", "1m").expect(1, "every 5s")
}

func TestWatchShowsALostClusterInPlaceOfOldValues(t *testing.T) {
	kafka := testbed.Fake(t)
	group, _ := behind(kafka)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var last string
	code := run(ctx, writerFunc(func(frame []byte) {
		if last = string(frame); strings.Contains(last, "1,400") {
			kafka.Fake.Close()
		} else {
			interrupt()
		}
	}), io.Discard, kafka, "lag", group, "--watch", "--interval", "10ms", "--timeout", "1s", "--max", "4h")
	if code != 2 || !strings.Contains(last, "error: ") {
		t.Errorf("exit %d after:\n%s", code, last)
	}
}

func TestLongSweepReportsProgress(t *testing.T) {
	kafka := testbed.Fake(t)
	group, _ := behind(kafka)
	reported := make(chan string, 100)
	var report string
	kafka.Fake.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		kafka.Fake.DropControl()
		kafka.Fake.SleepControl(func() {
			for !strings.Contains(report, "of 2 partitions") {
				report = <-reported
			}
		})
		return nil, nil, false
	})
	if code := run(t.Context(), io.Discard, writerFunc(func(line []byte) { reported <- string(line) }), kafka, "lag", group); code != 0 {
		t.Errorf("exit %d: the fetch is held until progress is reported", code)
	}
}

func TestPeek(t *testing.T) {
	kafka := testbed.Kafka(t)
	group, topic := testbed.Name("group\x1b[31m"), kafka.Topic(4)
	kafka.Begin(testbed.Records(topic, 0, 3, testbed.Ago(time.Hour))...).End(kgo.TryAbort)
	kafka.Produce(
		&kgo.Record{Topic: topic, Key: []byte("order-7"), Value: []byte("{\x1b]0;title\a\nkey: forged}"),
			Headers: []kgo.RecordHeader{{Key: "trace\r", Value: []byte{0, 0xff}}, {Key: "none"}}},
		&kgo.Record{Topic: topic, Partition: 1, Value: []byte("x" + strings.Repeat("é", 5000) + "END")},
		&kgo.Record{Topic: topic, Partition: 2, Key: []byte{}},
	)
	kafka.Commit(group, topic, 0, 0, 0, 0)

	keepup(t, kafka, "peek", group, topic+"/0").expect(0, `at offset 4 `, `\nkey: order-7\n`,
		`header trace\\r: \(2 bytes of binary\)\n    00000000  00 ff`, `header none: \(null\)`, `\n    \{\\x1b]0;title\\a\n    key: forged\}`)
	keepup(t, kafka, "peek", group, topic+"/1").expect(0, `10,004 bytes; the first 4,095 follow`, `é\n$`)
	keepup(t, kafka, "peek", group, topic+"/1", "--full").expect(0, "END")
	keepup(t, kafka, "peek", group, topic+"/2").expect(0, `key: \(empty\)\nvalue: \(null\)`)
	keepup(t, kafka, "peek", group, topic+"/3").expect(0, "caught up")
	keepup(t, kafka, "peek", group, topic+"/9").expect(2, "does not read")
	keepup(t, kafka, "peek", "misspelt", topic+"/0").expect(2, "no such group")
	keepup(t, kafka, "lag", group).expect(0, `group\\x1b\[31m`)

	record := keepup(t, kafka, "peek", group, topic+"/0", "--json").expect(0).decode()["record"].(map[string]any)
	want := map[string]any{
		"offset": 4.0, "timestamp": record["timestamp"],
		"key":   map[string]any{"encoding": "utf8", "data": "order-7"},
		"value": map[string]any{"encoding": "utf8", "data": "{\x1b]0;title\a\nkey: forged}"},
		"headers": []any{
			map[string]any{"key": "trace\r", "value": map[string]any{"encoding": "base64", "data": "AP8="}},
			map[string]any{"key": "none", "value": nil},
		},
	}
	if diff := cmp.Diff(want, record); diff != "" {
		t.Error(diff)
	}
}

func TestSCRAMOverTLSWithACLs(t *testing.T) {
	kafka := testbed.Secure(t)
	group, topic := behind(kafka)
	reader := kafka.User(testbed.DescribeGroup(group), testbed.ReadTopic(topic))
	describer := kafka.User(testbed.DescribeGroup(group), testbed.DescribeTopic(topic))

	keepup(t, kafka, "lag", "-F", reader.ConfigFile()).expect(0, ` 3h`)
	keepup(t, kafka, "access", "-F", reader.ConfigFile()).expect(0, reader.Name, "Optional: Describe on the cluster")
	keepup(t, kafka, "lag", "-F", describer.ConfigFile()).expect(0, `~3h`, "lack of Read")
	keepup(t, kafka, "access", "-F", describer.ConfigFile()).expect(1, "Missing: Read on topic",
		"--allow-principal User:"+describer.Name+" --operation Read --topic "+topic)
	keepup(t, kafka, "lag", "-F", reader.ConfigFile(), "secret-group").expect(2, "Describe is denied on the group")
	keepup(t, kafka, "access", "-F", kafka.User().ConfigFile()).expect(1, "no group is visible")
	if report := keepup(t, kafka, "access", "-F", describer.ConfigFile(), "--json").expect(1); report.decode()["principal"] != "User:"+describer.Name ||
		strings.Contains(report.stdout, describer.Password) {
		t.Errorf("got %s", report.stdout)
	}
}

func TestMaxNeverPassesWhenGroupsMayBeMissing(t *testing.T) {
	kafka := testbed.Fake(t)
	group, _ := behind(kafka)
	other := (kafka.Fake.CoordinatorFor(group) + 1) % 3
	kafka.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListGroups}, Nodes: []int32{other}, TopLevel: true, Err: kerr.CoordinatorLoadInProgress, Count: -1})

	keepup(t, kafka, "lag", "--max", "4h").expect(2, "may be missing")
	keepup(t, kafka, "lag", group, "--max", "4h").expect(0)
}

func TestUsage(t *testing.T) {
	keepup(t, nil, "lag").expect(2, "--brokers")
	keepup(t, nil, "lag", "--max", "120").expect(2, "with its unit")
	keepup(t, nil, "lag", "--max", "0s").expect(2, "above zero")
	keepup(t, nil, "peek", "shipping").expect(2, "orders/4")
	keepup(t, nil, "peek", "shipping", "orders/-1").expect(2, "TOPIC/NUMBER")
	keepup(t, nil, "lga").expect(2, "Did you mean")
	keepup(t, nil, "version").expect(0, `^keepup \S+ go1`)
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		keepup(t, nil, "completion", shell).expect(0, "keepup")
	}
}

func TestMistypedSettingIsNotPrintedBack(t *testing.T) {
	for line, want := range map[string]string{
		"lag -xsasl.password=hunter2":                   "unknown",
		"lag -X sasl.username=a sasl.password=hunter2":  "sasl.password is a client setting",
		"-X sasl.username=a sasl.password=hunter2 lag":  "put -X before",
		"peek shipping sasl.password=hunter2":           "put -X before",
		"lag -F sasl.password=hunter2":                  "put -X before",
		"lag -aX sasl.password=hunter2":                 "no brokers",
		"lag --property sasl.password=hunter2 team=red": "no brokers",
	} {
		if mistyped := keepup(t, nil, strings.Fields(line)...).expect(2, want); strings.Contains(mistyped.stderr, "hunter2") {
			t.Errorf("got %s", mistyped.stderr)
		}
	}
}

func TestAccessDoesNotPassOnAPatternThatMatchesNothing(t *testing.T) {
	kafka := testbed.Kafka(t)
	group, topic := behind(kafka)
	keepup(t, kafka, "access", group+"*", "--topic", topic+"*").expect(0, "No ACL is missing")
	keepup(t, kafka, "access", "misspelt*").expect(2, "no group matches")
	keepup(t, kafka, "access", group, "--topic", "misspelt*").expect(2, `"misspelt\*"`)
}

func TestCompletionOffersGroups(t *testing.T) {
	kafka := testbed.Kafka(t)
	group, _ := behind(kafka)
	testbed.Eventually(t, func() error {
		if offered := keepup(t, nil, "__complete", "lag", "-b", kafka.Brokers[0], group[:10]); !strings.HasPrefix(offered.stdout, group+"\n") {
			return kerr.GroupIDNotFound
		}
		return nil
	})
}
