//go:build linux

package faults_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// A step of the churn takes a second, and these count in steps.
const (
	groupsPerStep = 2
	groupLife     = 30
	topicEvery    = 10
	markEvery     = 5
)

// churn is a cluster in which no name is used twice. It keeps the same number of groups and topics alive.
type churn struct {
	t        *testing.T
	kafka    *testbed.Cluster
	producer *kgo.Client
	server   *server

	topics []string         // the latest last
	ends   map[string]int64 // of both partitions
	groups []*passingGroup  // the oldest first

	made struct{ groups, topics, marks int }
}

type passingGroup struct {
	name, topic string
	born        int
	stuckUntil  int // it is seen to commit once, and then not until this age
	member      *kgo.Client
}

func (c *churn) step(n int) {
	if n%topicEvery == 0 {
		c.replaceTopic()
	}
	var records []*kgo.Record
	for _, topic := range c.topics {
		records = append(records, testbed.Records(topic, 0, 1, time.Now())[0], testbed.Records(topic, 1, 1, time.Now())[0])
		c.ends[topic]++
	}
	must(c.t, c.producer.ProduceSync(c.t.Context(), records...).FirstErr())

	for range groupsPerStep {
		c.addGroup(n)
	}
	for _, g := range c.groups {
		if age := n - g.born; g.member == nil && age%3 == 0 && (age <= 3 || age >= g.stuckUntil) {
			c.commit(g)
		} else if g.member != nil && age == groupLife-5 {
			g.member.Close()
		}
	}
	for n-c.groups[0].born >= groupLife {
		c.deleteOldestGroup()
	}
	if n > groupLife && n%markEvery == 0 {
		// A loaded machine may not have swept the group yet; the soak requires that most are taken.
		if _, err := c.server.call("/api/v1/marks", fmt.Sprintf(`{"text": "v%d", "group": %q}`, n, c.groups[len(c.groups)/2].name)); err == nil {
			c.made.marks++
		}
	}
}

func (c *churn) replaceTopic() {
	topic := c.kafka.Topic(2)
	c.topics, c.made.topics = append(c.topics, topic), c.made.topics+1
	if len(c.topics) > groupLife/topicEvery+2 { // its groups have gone
		_, err := c.kafka.Admin.DeleteTopic(c.t.Context(), c.topics[0])
		must(c.t, err)
		c.producer.PurgeTopicsFromClient(c.topics[0])
		delete(c.ends, c.topics[0])
		c.topics = c.topics[1:]
	}
}

// addGroup makes one in ten stall and then recover, and one in ten have a member that never commits, on either protocol.
func (c *churn) addGroup(n int) {
	g := &passingGroup{name: testbed.Name("job"), topic: c.topics[len(c.topics)-1], born: n}
	c.commit(g)
	switch c.made.groups++; c.made.groups % 20 {
	case 0:
		g.member = c.kafka.Join(g.name, kgo.ConsumeTopics(g.topic), kgo.HeartbeatInterval(time.Second))
	case 10:
		g.member = c.kafka.Join(g.name, kgo.ConsumeTopics(g.topic), kgo.ServerSideBalancer())
	case 5, 15:
		g.stuckUntil = groupLife * 2 / 3
	}
	c.groups = append(c.groups, g)
}

func (c *churn) commit(g *passingGroup) {
	var commits kadm.Offsets
	for partition := range int32(2) {
		commits.AddOffset(g.topic, partition, c.ends[g.topic], -1)
	}
	c.kafka.CommitOffsets(g.name, commits)
}

func (c *churn) deleteOldestGroup() {
	testbed.Eventually(c.t, func() error {
		_, err := c.kafka.Admin.DeleteGroup(c.t.Context(), c.groups[0].name)
		if errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		return err
	})
	c.groups = c.groups[1:]
}
