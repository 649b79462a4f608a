package demo

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// A member can do 8 views a second, and has 2 to do before a sale adds its own.
	rankingTakes = 125 * time.Millisecond
	rankers      = 8
	usualViews   = 2 * rankers

	// A sale's tail is long enough to drain the backlog of its peak.
	salePeakViews, saleTailViews = 11, 2.5
	salePeakLasts, saleLasts     = 150 * time.Second, 7 * time.Minute
)

// saleProducts go on sale in turn.
var saleProducts = []string{"sku-air-fryer", "sku-espresso-maker", "sku-robot-vacuum", "sku-game-console", "sku-rain-jacket"}

type view struct {
	SKU     string `json:"sku"`
	Session string `json:"session"`
	From    string `json:"from"`
}

func newView(sku string) any {
	return view{sku, fmt.Sprintf("%08x", rand.Uint32()), oneOf("search", "home", "email", "ad")}
}

// startViews starts a group with a hot key, on a wide topic.
func (s *Shop) startViews() error {
	var onSale string
	saleRate := func(elapsed time.Duration) float64 {
		onSale = saleProducts[int(elapsed/saleLasts)%len(saleProducts)]
		if elapsed%saleLasts < salePeakLasts {
			return salePeakViews
		}
		return saleTailViews
	}
	s.feeds = append(s.feeds,
		&feed{topic: productViews, lanes: evenLanes(productViews, "sku-%d"), rate: around(usualViews), value: newView},
		&feed{topic: productViews, lanes: []lane{newLane(0, func() string { return onSale })}, rate: saleRate, value: newView})

	s.startService(service{
		group: Recommendations, topic: productViews, pollRecords: 4, handle: calling(rankingTakes),
		// Small fetches give the hot partition's neighbours their turn.
		options: []kgo.Opt{kgo.FetchMaxPartitionBytes(1 << 10)},
	}, rankers)
	return nil
}
