//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/checklist"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func statuses(r result) string {
	var all []string
	for _, line := range decodeAs[struct{ Checks []checklist.Line }](r).Checks {
		all = append(all, fmt.Sprint(line.Check, "=", line.Status))
	}
	return strings.Join(all, " ")
}

func TestCheckGatesADeploy(t *testing.T) {
	kafka := testbed.Kafka(t)
	group, topic := testbed.Name("group"), kafka.Topic(3, "retention.ms=172800000")
	produceByKey(t, kafka, whaleOrders(topic, 900, 0))
	kafka.Commit(group, topic, 0, 0, 0)
	kafka.Join(group, kgo.ConsumeTopics(topic), kgo.InstanceID("pod-0"))
	testbed.Eventually(t, func() error {
		if out := keepup(t, kafka, "check", group).stdout; !strings.Contains(out, "1 member for 3 partitions, with room") {
			return fmt.Errorf("got %s", out)
		}
		return nil
	})
	keepup(t, kafka, "check", group).expect(1, `fail +dead_letter_topic`, "Create "+topic+"-dlt", `cannot-tell +idempotence`, "fails 1 check")
	keepup(t, kafka, "check", group, "--skip", "dead_letter_topic").expect(0)
	keepup(t, kafka, "check", group, "--skip", "dlt").expect(2, "no check .dlt.: give key_skew")
	keepup(t, kafka, "check", "misspelt").expect(2, "no such group")

	kafka.CreateTopic(topic+".DLT", 1, "retention.ms=-1")
	keepup(t, kafka, "check", group, "--dead-letter-topic", topic+".DLT,misspelt").expect(1, "topic misspelt does not exist")
	const file = "../consumerconfig/testdata/java.properties"
	keepup(t, kafka, "check", group, "--consumer-config", file, "--record-time", "1s").expect(1, `fail +poll_interval`, "max.poll.records=30", "names another group")
	keepup(t, kafka, "check", group, "--consumer-config", "missing.yml").expect(2, "--consumer-config: .*missing.yml")

	s := newServed(t)
	s.check(os.WriteFile(filepath.Join(s.dir, "keepup.yaml"), fmt.Appendf(nil, "groups: {%s: 1h}\n", group), 0o600))
	s.start("-b", strings.Join(kafka.Brokers, ","), group, "--config", s.path("keepup.yaml"), "--interval", "100ms", "--webhook-url", s.hook.URL)
	await(s, "/why?group="+group, func(r diagnose.Report) bool { return r.InputRate != nil })
	r := keepup(t, kafka, "check", group, "--json", "--server", s.url, "--consumer-config", file, "--record-time", "10ms").expect(0, `"passed": true`)
	want := "key_skew=pass members=pass rebalancing=pass static_membership=pass commit_mode=pass poll_interval=pass " +
		"dead_letter_topic=pass retention=pass limit=pass receiver=pass idempotence=cannot_tell timeouts=cannot_tell"
	if got := statuses(r); got != want || strings.Contains(r.stdout+r.stderr, "hunter2") {
		t.Errorf("got %s", got)
	}
	other, _ := behind(kafka)
	keepup(t, kafka, "check", other, "--server", s.url).expect(1, `fail +limit +The server does not watch`)

	keepup(t, kafka, "plan", group, "--server", s.url, "--capacity", "10").expect(0, "within 1h it needs 1 member")
}

func TestCheckPassesNothingThatIsDenied(t *testing.T) {
	kafka := testbed.Secure(t)
	group, topic := behind(kafka)
	user := kafka.User(testbed.DescribeGroup(group), testbed.DescribeTopic(topic))
	if got := statuses(keepup(t, kafka, "check", group, "--json", "--limit", "5h", "-F", user.ConfigFile()).expect(0)); strings.Contains(got, "pass") {
		t.Errorf("got %s", got)
	}
}
