package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
)

const (
	// calmStart lets the monitor see each group's usual commits before its fault.
	calmStart = 6 * time.Second

	poisonLasts, betweenPoisons = 5 * time.Minute, 45 * time.Second
	poisonedNumber              = 5
	// testCurrency is ISO 4217's code for tests, which the ledger has no rate for.
	testCurrency = "XTS"

	slowScoringLasts, betweenSlowScorings = 3*time.Minute + 30*time.Second, 50 * time.Second
	// One slow call outlasts the poll interval. A gentler start would first be, rightly, slow consumers.
	quickScore, slowScore = 15 * time.Millisecond, 7 * time.Second
	fraudPollInterval     = 6 * time.Second
)

// PoisonedPartition gets every poison record, so that a command printed at the start finds the later ones too.
var PoisonedPartition = fmt.Sprintf("%s/%d", payments.name, poisonedNumber)

type payment struct {
	ID          string `json:"payment_id"`
	Order       string `json:"order_id"`
	AmountCents int    `json:"amount_cents"`
	Currency    string `json:"currency"`
}

// startPayments starts a group that meets poison records, and one that falls into a rebalance loop.
func (s *Shop) startPayments() error {
	var poisonNext atomic.Bool
	s.feeds = append(s.feeds, &feed{topic: payments, lanes: evenLanes(payments, "cus-%d"), rate: around(8), value: func(customer string) any {
		p := payment{newID("pay"), newID("ord"), 499 + 100*rand.N(180), oneOf("EUR", "EUR", "EUR", "SEK", "PLN")}
		if payments.partitionOf(customer) == poisonedNumber && poisonNext.Swap(false) {
			p.Currency = testCurrency
		}
		return p
	}})
	s.startLedger(&poisonNext)
	s.startFraudCheck()
	return nil
}

func (s *Shop) startLedger(poisonNext *atomic.Bool) {
	var skipUnknown atomic.Bool // as someone on call would in the end
	book := func(_ context.Context, m keepup.Message[payment]) error {
		if m.Data.Currency == testCurrency && !skipUnknown.Load() {
			return fmt.Errorf("payment %s: no exchange rate for %s", m.Data.ID, m.Data.Currency)
		}
		return nil
	}
	s.startService(service{
		group: Ledger, topic: payments, pollRecords: 100, handle: decoding(book),
		options: []kgo.Opt{kgo.AutoCommitInterval(2 * time.Second)},
	}, 2)
	s.recur(poisonLasts, betweenPoisons, func(faulty bool) {
		skipUnknown.Store(!faulty)
		poisonNext.Store(faulty)
	})
}

func (s *Shop) startFraudCheck() {
	var slow atomic.Bool
	score := func(ctx context.Context, _ *kgo.Record) error {
		if slow.Load() {
			return call(ctx, slowScore)
		}
		return call(ctx, quickScore)
	}
	s.startService(service{
		group: FraudCheck, topic: payments, pollRecords: 1, pollInterval: fraudPollInterval, handle: score,
		// Under an eager assignor, the loop's first turn would look like a deploy.
		options: []kgo.Opt{kgo.Balancers(kgo.CooperativeStickyBalancer())},
	}, 2)
	s.recur(slowScoringLasts, betweenSlowScorings, slow.Store)
}

// recur switches a fault on and off for as long as the shop is open.
func (s *Shop) recur(lasts, between time.Duration, set func(faulty bool)) {
	s.scripts = append(s.scripts, func() {
		for wait := calmStart; sleep(s.ctx, wait); wait = between {
			set(true)
			sleep(s.ctx, lasts)
			set(false)
		}
	})
}
