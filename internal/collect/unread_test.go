package collect_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func ignoring(t *testing.T, options collect.Options, entry string) collect.Options {
	parsed, err := lag.ParsePartitionRange(entry)
	if err != nil {
		t.Fatal(err)
	}
	options.IgnoreUnread = func(string) lag.PartitionSet { return lag.PartitionSet{parsed} }
	return options
}

func (s swept) expectStatus(group string, want lag.Status) {
	s.t.Helper()
	if g := s.group(group); g.Status(time.Minute) != want {
		s.t.Errorf("want %s, got %s", want, s.encoded())
	}
}

func TestTopicThatLosesItsReaderStillCounts(t *testing.T) {
	eachProtocol(t, func(t *testing.T, kind string, protocol kgo.Opt) {
		kafka := testbed.Kafka(t)
		orders, audit, group := kafka.Topic(1), kafka.Topic(1), testbed.Name("group")
		stamped := ago(time.Hour)
		kafka.Produce(records(audit, 0, 5, stamped)...)
		kafka.Commit(group, audit, 1)
		kafka.Join(group, protocol, kgo.ConsumeTopics(orders))
		auditor := kafka.Join(group, protocol, kgo.ConsumeTopics(audit))
		watch(t, kafka, group).await(group, 2, 2)
		probe := monitor(t, kafka, group)
		probe.await(group, 2, 2)

		auditor.Close()
		s := probe.await(group, 1, 1)
		s.expectStatus(group, lag.StatusBehind)
		if p := s.partition(group, audit, 0); p.Abandoned || p.ReaderLeft.IsZero() {
			t.Errorf("got %+v", p.Partition)
		}

		restarted := monitor(t, kafka, group)
		restarted.Expect(map[string]lag.Footprint{group: s.group(group).Footprint})
		restarted.sweep().partition(group, audit, 0).waitsSince(stamped, 4)
		restarted.sweep().expectStatus(group, lag.StatusBehind)
		restarted.Reconfigure(ignoring(t, monitoring(group), audit))
		restarted.sweep().expectStatus(group, lag.StatusOK)

		// The setting hides nothing that is being read.
		auditor = kafka.Join(group, protocol, kgo.ConsumeTopics(audit))
		restarted.await(group, 2, 2).expectStatus(group, lag.StatusBehind)
		auditor.Close()
		probe.await(group, 1, 1)

		if kafka.Fake != nil && kind != lag.Classic {
			return // The embedded broker deletes no commits of a KIP-848 group that has members.
		}
		testbed.Eventually(t, func() error {
			deleted, err := kafka.Admin.DeleteOffsets(t.Context(), group, kadm.TopicsSet{audit: {0: {}}})
			if err != nil {
				return err
			}
			return deleted.Error()
		})
		if g := probe.sweep().group(group); len(g.Partitions) != 1 || len(g.Footprint.Readership.Subscriptions) != 1 {
			t.Errorf("with its commits deleted: got %+v", g)
		}
	})
}

func TestTopicThatLosesItsReaderBeforeAnyCommitStillCounts(t *testing.T) {
	kafka := testbed.Kafka(t)
	orders, audit, group := kafka.Topic(1), kafka.Topic(1), testbed.Name("group")
	kafka.Commit(group, orders, 0)
	shipper := kafka.Join(group, kgo.ConsumeTopics(orders))
	auditor := kafka.Join(group, kgo.ConsumeTopics(audit))
	watch(t, kafka, group).await(group, 2, 2)
	probe := watch(t, kafka, group)
	probe.await(group, 2, 2)

	auditor.Close()
	probe.await(group, 1, 1).partition(group, audit, 0).isCaughtUp()
	stamped := arrive(kafka, audit, 1, 5)
	probe.sweep().partition(group, audit, 0).isEstimatedSince(stamped, time.Millisecond, "never committed")
	shipper.Close()
	probe.await(group, 0, 0).partition(group, audit, 0).isEstimatedSince(stamped, time.Millisecond, "never committed")
}

func TestAPatternsFirstCommitIsNoNewReader(t *testing.T) {
	eachProtocol(t, func(t *testing.T, _ string, protocol kgo.Opt) {
		kafka := testbed.Kafka(t)
		orders, audit, group := kafka.Topic(1), kafka.Topic(1), testbed.Name("group")
		kafka.Produce(records(audit, 0, 5, ago(time.Hour))...)
		kafka.Commit(group, audit, 1)
		shipper := kafka.Join(group, protocol, kgo.ConsumeRegex(), kgo.ConsumeTopics("^"+orders+"$"))
		auditor := kafka.Join(group, protocol, kgo.ConsumeTopics(audit))
		watch(t, kafka, group).await(group, 2, 2)
		probe := monitor(t, kafka, group)
		probe.await(group, 2, 2)
		testbed.Eventually(t, func() error {
			first := map[string]map[int32]kgo.EpochOffset{orders: {0: {Epoch: -1}}}
			shipper.CommitOffsetsSync(t.Context(), first, nil)
			if probe.sweep().partition(group, orders, 0).Committed == nil {
				return errors.New("the commit is not there")
			}
			return nil
		})

		auditor.Close()
		probe.await(group, 1, 1).expectStatus(group, lag.StatusBehind)
	})
}

func TestGroupThatMovesToAnotherTopicLeavesTheOldOneOut(t *testing.T) {
	eachProtocol(t, func(t *testing.T, _ string, protocol kgo.Opt) {
		for _, rolling := range []bool{false, true} {
			kafka := testbed.Kafka(t)
			former, current, group := kafka.Topic(1), kafka.Topic(1), testbed.Name("group")
			kafka.Produce(records(former, 0, 5, ago(time.Hour))...)
			kafka.Commit(group, former, 1)
			old := kafka.Join(group, protocol, kgo.ConsumeTopics(former))
			watch(t, kafka, group).await(group, 1, 1)
			probe := watch(t, kafka, group)
			probe.await(group, 1, 1)
			if !rolling {
				old.Close()
				probe.await(group, 0, 0)
			}
			kafka.Join(group, protocol, kgo.ConsumeTopics(current))
			if rolling {
				probe.await(group, 2, 2)
				old.Close()
			}
			probe.await(group, 1, 1).expectStatus(group, lag.StatusOK)
		}
	})
}

func TestJobListsPartitionsThatItNeverReads(t *testing.T) {
	kafka := testbed.Kafka(t)
	topic, job := kafka.Topic(2), testbed.Name("job")
	kafka.Commit(job, topic, 0, 0)
	probe := monitor(t, kafka, job)
	probe.sweep().expectStatus(job, lag.StatusOK)

	if _, err := kafka.Admin.UpdatePartitions(t.Context(), 4, topic); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, func() error {
		ends, err := kafka.Admin.ListEndOffsets(t.Context(), topic)
		if err != nil || len(ends[topic]) < 4 {
			return fmt.Errorf("got %v, %w", ends, err)
		}
		return ends.Error()
	})
	stamped := ago(0)
	kafka.Produce(records(topic, 2, 5, stamped)...)

	// The records came before any sweep saw the partition, and count all the same.
	s := probe.sweep()
	s.expectStatus(job, lag.StatusUnknown)
	s.partition(job, topic, 3).isCaughtUp()
	p := s.partition(job, topic, 2)
	p.isEstimatedSince(stamped, time.Millisecond, "never committed")
	if !p.NeverRead || p.Detail.TopicSize != 4 || p.Status(time.Nanosecond) != lag.StatusBehind {
		t.Errorf("got %+v", p.Partition)
	}

	cold := watch(t, kafka, job).sweep()
	cold.partition(job, topic, 2).isUnknown("never committed")
	cold.expectStatus(job, lag.StatusUnknown)

	probe.Reconfigure(ignoring(t, monitoring(job), topic+"/3"))
	probe.sweep().expectStatus(job, lag.StatusUnknown)
	probe.Reconfigure(ignoring(t, monitoring(job), topic))
	s = probe.sweep()
	s.expectStatus(job, lag.StatusOK)
	if s.partition(job, topic, 0).Ignored || !s.partition(job, topic, 2).Ignored {
		t.Errorf("want only what has no commit ignored, got %s", s.encoded())
	}
}
