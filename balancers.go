package keepup

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// eagerBalancer is a cooperative assignor whose member gives up every partition before it joins.
type eagerBalancer struct{ kgo.GroupBalancer }

func (eagerBalancer) IsCooperative() bool { return false }

// balancers returns the assignors to offer. If any is eager then all are made so, as in Java's consumer.
//
// Any join can end with the group choosing the eager one, which moves partitions at once. A member that had kept
// its partitions through that join would run and commit them beside their new owner, in a generation that is valid.
func (c *Config) balancers() []kgo.GroupBalancer {
	isEager := func(b kgo.GroupBalancer) bool { return !b.IsCooperative() }
	if !slices.ContainsFunc(c.Balancers, isEager) {
		return c.Balancers
	}
	var offered []kgo.GroupBalancer
	if c.Protocol == ConsumerProtocol && c.Balancers[0].IsCooperative() {
		// franz-go uses KIP-848 only if the first balancer is its own. To the broker, both sticky ones are the same.
		offered = append(offered, kgo.StickyBalancer())
	}
	for _, balancer := range c.Balancers {
		if balancer.IsCooperative() {
			balancer = eagerBalancer{balancer}
		}
		offered = append(offered, balancer)
	}
	return offered
}
