package testbed

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kgo"
)

//go:embed SlowTier.java
var slowTierSource string

// tieredClasspath returns the classpath of a broker of one release, with SlowTier.
func tieredClasspath(ctx context.Context, version string) (string, error) {
	jars, err := Classpath(ctx, "org.apache.kafka:kafka_2.13:"+version, "org.apache.kafka:kafka-storage:"+version+":test")
	if err != nil {
		return "", err
	}
	classes, err := cached("tier", version+slowTierSource, func(dir string) error {
		source := filepath.Join(dir, "SlowTier.java")
		if err := os.WriteFile(source, []byte(slowTierSource), 0o600); err != nil {
			return err
		}
		return run(exec.CommandContext(ctx, "javac", "-proc:none", "-cp", jars, "-d", dir, source))
	})
	return jars + string(os.PathListSeparator) + classes, err
}

func tieredProperties(n *node) []string {
	return []string{
		"remote.log.storage.system.enable=true",
		"remote.log.storage.manager.class.name=SlowTier",
		"rsm.config.dir=" + n.dir + "/remote",
		"remote.log.metadata.manager.listener.name=PLAINTEXT",
		"rlmm.config.remote.log.metadata.topic.replication.factor=1",
		"rlmm.config.remote.log.metadata.topic.num.partitions=1",
		"remote.log.manager.task.interval.ms=200",
		"log.retention.check.interval.ms=200",
		"log.initial.task.delay.ms=0",
	}
}

// CreateTieredTopic creates a topic whose segments leave the broker's disk as soon as they are closed.
// The cluster must have been started with ApacheOptions.TieredVersion.
func (c *Cluster) CreateTieredTopic(topic string, partitions int32) {
	c.t.Helper()
	c.CreateTopic(topic, partitions, "remote.storage.enable=true", "local.retention.ms=1", "retention.ms=-1")
}

// ProduceRemote writes records to a tiered topic, and waits until they exist only in the remote tier.
func (c *Cluster) ProduceRemote(records ...*kgo.Record) {
	c.t.Helper()
	c.Produce(records...)
	// Kafka closes a segment whose records have all passed the local retention, and then moves it.
	topic := records[0].Topic
	Eventually(c.t, func() error {
		starts, err := c.Admin.ListLocalLogStartOffsets(c.t.Context(), topic)
		if err != nil {
			return err
		}
		for _, record := range records {
			if start, _ := starts.Lookup(topic, record.Partition); start.Offset <= record.Offset {
				return fmt.Errorf("%s/%d is still on the broker's disk from offset %d", topic, record.Partition, start.Offset)
			}
		}
		return nil
	})
}
