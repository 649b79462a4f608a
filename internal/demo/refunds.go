package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/keepup-kafka/keepup"
)

const (
	refundTakes = 40 * time.Millisecond
	// One request in so many cannot succeed.
	badRefundEvery = 12
	closedProvider = "giropay"
)

type refund struct {
	ID          string `json:"refund_id"`
	Order       string `json:"order_id"`
	AmountCents int    `json:"amount_cents"`
	PaidCents   int    `json:"paid_cents"`
	Provider    string `json:"provider"`
	Reason      string `json:"reason"`
}

// startRefunds starts a group on the library whose bad records become dead letters.
func (s *Shop) startRefunds() error {
	requests := 0
	s.feeds = append(s.feeds, &feed{topic: refundRequests, lanes: evenLanes(refundRequests, "cus-%d"), rate: around(4), value: func(string) any {
		if requests++; requests%badRefundEvery == 0 {
			return oneOf(overpaid, overpaid, overpaid, toClosedProvider, toClosedProvider, fromOldApp)(newRefund())
		}
		return newRefund()
	}})
	return s.startOnLibrary(Refunds, "v1.8.2", keepup.Route{
		Topic: refundRequests.name, Handler: keepup.Each(keepup.JSON, payBack), DeadLetterTopic: failedRefunds.name,
		Retry: keepup.Retry{MaxAttempts: 3},
	})
}

func payBack(ctx context.Context, m keepup.Message[refund]) error {
	switch r := m.Data; {
	case r.AmountCents > r.PaidCents:
		return keepup.Permanent(fmt.Errorf("refund %s is more than was paid for order %s", r.ID, r.Order))
	case r.Provider == closedProvider:
		return fmt.Errorf("POST /%s/refunds/%s: 502 Bad Gateway", r.Provider, r.ID)
	}
	return call(ctx, refundTakes)
}

func newRefund() refund {
	paid := 499 + 100*rand.N(180)
	return refund{newID("ref"), newID("ord"), paid, paid, oneOf("card", "card", "sepa"), oneOf("damaged", "wrong size", "arrived late", "not needed")}
}

func overpaid(r refund) any {
	r.AmountCents *= 100
	return r
}

func toClosedProvider(r refund) any {
	r.Provider = closedProvider
	return r
}

// fromOldApp writes the amount as text, which does not decode.
func fromOldApp(r refund) any {
	return struct {
		refund
		AmountCents string `json:"amount_cents"`
	}{r, fmt.Sprint(r.AmountCents)}
}
