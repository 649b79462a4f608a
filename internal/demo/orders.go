package demo

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
)

const (
	bookingTakes = 400 * time.Millisecond
	// The input is these multiples of what shipping can do. Further apart, a rush would be a burst.
	rushLoad, lullLoad = 1.5, 0.8
	// A rush ends, and the next begins, when shipping's backlog is this much work.
	highBacklog, lowBacklog = 100 * time.Second, 45 * time.Second
)

type order struct {
	ID         string `json:"order_id"`
	Customer   string `json:"customer"`
	Items      int    `json:"items"`
	TotalCents int    `json:"total_cents"`
	Country    string `json:"country"`
}

func newOrder(customer string) order {
	return order{newID("ord"), customer, 1 + rand.N(4), 499 + 100*rand.N(180), oneOf("DE", "FR", "NL", "ES", "SE", "PL")}
}

// ship books a parcel with a slow carrier. Both shipping groups run it.
func ship(ctx context.Context, _ keepup.Message[order]) error { return call(ctx, bookingTakes) }

// startOrders starts a group at its partition ceiling, the same handler on the library, and a healthy group.
func (s *Shop) startOrders() error {
	trade := &tide{capacity: float64(orders.partitions) / bookingTakes.Seconds()}
	s.feeds = append(s.feeds, &feed{topic: orders, lanes: evenLanes(orders, "cus-%d"), rate: trade.rate, value: func(customer string) any {
		trade.backlog.Add(1)
		return newOrder(customer)
	}})

	s.startService(service{group: Shipping, topic: orders, pollRecords: 1, handle: func(ctx context.Context, record *kgo.Record) error {
		defer trade.backlog.Add(-1)
		return decoding(ship)(ctx, record)
	}}, orders.partitions)

	s.startService(service{
		group: OrderEmails, topic: orders, pollRecords: 100, handle: calling(5 * time.Millisecond),
		options: []kgo.Opt{kgo.AutoCommitInterval(3 * time.Second)},
	}, 2)

	return s.startOnLibrary(ShippingKeepup, "v5.0.0", keepup.Route{Topic: orders.name, Handler: keepup.Each(keepup.JSON, ship)})
}

// tide is input that alternates between rush and lull. It follows the backlog and
// not the clock, so that the lag stays between the same bounds on any machine.
type tide struct {
	capacity float64      // records a second
	backlog  atomic.Int64 // records
	lull     bool
}

func (t *tide) rate(elapsed time.Duration) float64 {
	switch work := float64(t.backlog.Load()) / t.capacity; {
	case work > highBacklog.Seconds():
		t.lull = true
	case work < lowBacklog.Seconds():
		t.lull = false
	}
	load := rushLoad
	if t.lull {
		load = lullLoad
	}
	return t.capacity * load * wave(elapsed, 47*time.Second, 0.05)
}
