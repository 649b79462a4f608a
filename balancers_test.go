package keepup_test

import (
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// The newcomer makes the group change from a cooperative assignor to an eager one, which moves partitions at once.
func TestRangeOnlyMemberJoiningDoublesNoOutput(t *testing.T) {
	for name, shape := range map[string]func(*keepup.Config){
		"classic": func(*keepup.Config) {},
		"consumer, on brokers that lack it": func(c *keepup.Config) {
			versions := kversion.Stable()
			versions.SetMaxKeyVersion(kmsg.ConsumerGroupHeartbeat.Int16(), -1)
			c.Protocol = keepup.ConsumerProtocol
			c.Client = append(c.Client, kgo.MaxVersions(versions))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPipeline(t, testbed.Kafka(t), 2)
			p.send(0, cycle(5, 5)...)
			p.send(1, cycle(5, 5)...)
			held := newGate(t)
			config := p.config(p.transform(func(ctx context.Context, m message, _ *keepup.Output) error {
				return held.holding(atOffset(0))(ctx, m)
			}))
			config.Balancers = []kgo.GroupBalancer{kgo.CooperativeStickyBalancer(), kgo.RangeBalancer()}
			shape(&config)
			p.run(config)
			p.awaitCalls(8)

			config = p.config(p.transform(nil))
			config.Balancers = eager()
			newcomer := p.run(config)
			time.Sleep(2 * time.Second) // time for the newcomer to take a partition that is wrongly not drained first
			if owned := newcomer.Health().Partitions; len(owned) > 0 {
				t.Errorf("%v moved while its call was running", owned)
			}
			held.open()
			newcomer.awaitOwning(1)
			p.awaitCommits(5, 5)
			p.expectOutputs([]int64{5, 5})
		})
	}
}
