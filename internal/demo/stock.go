package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	indexingTakes = 60 * time.Millisecond
	// deployStep is the time between starting a member and stopping an old one, and again until the next.
	deployStep = 5 * time.Second
	// Warming up takes the rest of each step. With a second of work, the members would keep up through a deploy.
	mostWorkInAStep = 400 * time.Millisecond
	// betweenDeploys is over the two minutes within which the monitor takes rebalances for one upheaval.
	firstDeployAfter, betweenDeploys = 12 * time.Second, 150 * time.Second
)

type stockChange struct {
	SKU       string `json:"sku"`
	Warehouse string `json:"warehouse"`
	InStock   int    `json:"in_stock"`
}

// startStock starts a group that is deployed again and again, under an eager assignor.
func (s *Shop) startStock() error {
	s.feeds = append(s.feeds, &feed{topic: stockChanges, lanes: evenLanes(stockChanges, "sku-%d"), rate: around(12), value: func(sku string) any {
		return stockChange{sku, oneOf("leipzig", "lyon", "tilburg"), rand.N(400)}
	}})

	var warmUp atomic.Int64 // for the caches of the partitions that a member is given
	indexer := service{
		group: SearchIndex, topic: stockChanges, pollRecords: 4, handle: calling(indexingTakes),
		options: []kgo.Opt{kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) {
			sleep(s.ctx, time.Duration(warmUp.Load()))
		})},
	}
	members := s.startService(indexer, 3)
	s.scripts = append(s.scripts, func() {
		for release, wait := 0, firstDeployAfter; sleep(s.ctx, wait); release, wait = release+1, betweenDeploys {
			warmUp.Store(int64(deployStep - rand.N(mostWorkInAStep)))
			s.report("mark a deploy", s.mark(s.ctx, SearchIndex, fmt.Sprintf("%s v2.%d.%d", SearchIndex, 14+release/3, release%3)))
			s.replace(indexer, members)
		}
	})
	return nil
}

// replace is a rolling deploy as Kubernetes does it: each new member starts before an old one stops.
func (s *Shop) replace(v service, members []context.CancelFunc) {
	for i, stopOld := range members {
		members[i] = s.startMember(v)
		sleep(s.ctx, deployStep)
		stopOld()
		sleep(s.ctx, deployStep)
	}
}
