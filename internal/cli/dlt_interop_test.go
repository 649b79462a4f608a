package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/interop"
)

func awaitOutput(t *testing.T, p *testbed.Process, want string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if !strings.Contains(p.Output(), want) {
			return fmt.Errorf("no %q", want)
		}
		return nil
	})
}

func (o *office) awaitCount(want int, flags ...string) {
	o.t.Helper()
	testbed.Eventually(o.t, func() error {
		if got := o.count(flags...); got != want {
			return fmt.Errorf("%s has %d dead letters, want %d", o.dlt, got, want)
		}
		return nil
	})
}

func TestSpringsDeadLettersGoBackToSpring(t *testing.T) {
	testbed.NeedApache(t, "it runs Spring Kafka")
	kafka, prefix, mended := testbed.Kafka(t), testbed.Name("spring"), filepath.Join(t.TempDir(), "mended")
	var offices []*office
	for kind, suffix := range map[string]string{"-plain": "-dlt", "-old": ".DLT", "-retried": "-dlt"} {
		o := newOffice(t, kafka, 1)
		o.topic, o.group, o.dlt = prefix+kind, prefix+kind, prefix+kind+suffix
		kafka.CreateTopic(o.topic, 2)
		kafka.CreateTopic(o.dlt, 2)
		for i := range int32(4) {
			kafka.Produce(&kgo.Record{
				Topic: o.topic, Partition: i % 2, Key: fmt.Append(nil, "ord-", i), Value: fmt.Append(nil, "parcel-", i),
				Headers: []kgo.RecordHeader{header("trace", fmt.Sprint("t", i))},
			})
		}
		offices = append(offices, o)
	}
	kafka.CreateTopic(prefix+"-retried-retry", 2)
	classpath, err := testbed.SpringClasspath(t.Context())
	spring := kafka.Start(exec.CommandContext(t.Context(), "java", "-cp", classpath, "-Dorg.slf4j.simpleLogger.defaultLogLevel=off",
		"-XX:TieredStopAtLevel=1", interop.Path(t, "SpringShipping.java"), strings.Join(kafka.Brokers, ","), prefix, mended), err)

	for _, o := range offices {
		o.awaitCount(4, "--group", o.group, "--origin-topic", o.topic, "--error", "IllegalStateException")
		t.Log(o.run("show", "--key", "ord-3").expect(0, `origin: `+o.topic+`/1 at offset 1, in group `+o.group+`\n`, "no address for order ord-3", "header trace: t3\nvalue: parcel-3").stdout)
		t.Log(o.run("replay", "--execute").expect(0, "Replayed 4 of 4").stdout)
	}
	t.Log(keepup(t, kafka, "dlt", "list", prefix+"*").expect(0, "in 3 topics").stdout)
	for _, o := range offices { // they fail again, and Spring keeps their count
		o.awaitCount(4)
		o.run("replay", "--execute", "--max-replays", "1").expect(1, "4 dead letters must stay")
		o.run("show", "--json", "--key", "ord-3").expect(0, `"replays": 1`, `"id": "[0-9a-f]{32}/1/1"`)
	}
	if err := os.WriteFile(mended, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, o := range offices {
		o.run("replay", "--execute").expect(0, "Replayed 4 of 4")
		o.run("replay", "--execute").expect(0, "nothing to replay")
		for i := range 4 {
			awaitOutput(t, spring, fmt.Sprintf("shipped %s/%d ord-%d parcel-%d t%d\n", o.topic, i%2, i, i, i))
		}
		o.expectRecords(o.topic, 12)
	}
	if shipped := strings.Count(spring.Output(), "shipped "); shipped != 12 {
		t.Errorf("Spring shipped %d, want 12", shipped)
	}
}

func TestStreamsDeadLetterIsRepairedAndGoesBack(t *testing.T) {
	testbed.NeedApache(t, "it runs Kafka Streams")
	o := newOffice(t, testbed.Kafka(t), 2)
	o.dlt = o.Topic(1)
	o.Produce(&kgo.Record{Topic: o.topic, Partition: 1, Key: []byte("apples"), Value: []byte("7")})
	streams := o.Start(testbed.Java(t.Context(), "-XX:TieredStopAtLevel=1", interop.Path(t, "FailingStreams.java"),
		strings.Join(o.Brokers, ","), o.group, o.topic, o.dlt, t.TempDir()))
	o.awaitCount(1, "--origin-topic", o.topic, "--error", "SerializationException")
	keepup(t, o.Cluster, "dlt", "list", o.dlt+"*").expect(0, "1 outstanding dead letter in 1 topic")

	repaired := strings.Replace(o.run("export").expect(0).stdout, `{"encoding":"utf8","data":"7"}`, `{"encoding":"base64","data":"AAAABw=="}`, 1)
	o.run("replay", "--from-file", o.file(repaired), "--execute").expect(0, "Replayed 1 of 1")
	awaitOutput(t, streams, "counted apples 7\n")
	if got := o.expectRecords(o.topic, 2)[1]; got.Partition != 1 {
		t.Errorf("it went to partition %d", got.Partition)
	}
}
