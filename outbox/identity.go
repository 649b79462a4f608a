package outbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

const (
	// identityLife keeps the transactional id from expiring, which would give the next relay
	// another producer id. It also lets an ACL that has been granted since take effect.
	identityLife = 10 * time.Minute
	// unfencedLife is the wait after the transaction coordinator has not answered.
	unfencedLife = time.Minute

	// A cluster makes its transaction log when it is first asked, which takes a few seconds.
	firstFenceTimeout = 5 * time.Second
	laterFenceTimeout = time.Second
)

// identity is the producer id and epoch that a relay's batches carry.
//
// The transaction coordinator gives every relay of an outbox the same id, each time with a higher epoch. A partition that has
// taken a batch refuses all with a lower epoch, so a replaced relay's rows cannot land after its successor's. Kafka makes that
// check on every batch, so no transaction is begun: one would slow each round, and could not end while a partition was offline.
type identity struct {
	id       int64
	epoch    int16
	unfenced bool // the id is one of its own, which no other relay shares
	renewAt  time.Time

	sequences map[partitionName]int32 // of each partition's next record
	// inDoubt has the partitions that may or may not have taken their last batch. They get no other under
	// this identity: the broker could take that for a repeat of the last, and acknowledge it unwritten.
	inDoubt map[partitionName]*closure
}

func (i *identity) isDue() bool { return len(i.inDoubt) > 0 || !time.Now().Before(i.renewAt) }

// renewIdentity falls back to a plain idempotent producer's id where the ACLs or the cluster allow no transactional one.
func (p *producer) renewIdentity(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, p.config.SendTimeout)
	defer cancel()
	next := identity{renewAt: time.Now().Add(identityLife), sequences: map[partitionName]int32{}, inDoubt: map[partitionName]*closure{}}
	timeout := firstFenceTimeout
	if p.identity.unfenced {
		timeout = laterFenceTimeout
	}
	fencing, stopFencing := context.WithTimeout(ctx, min(timeout, p.config.SendTimeout/2))
	defer stopFencing()
	if fenceErr := p.askForID(fencing, &p.transactionalID, &next); fenceErr != nil {
		if err := p.askForID(ctx, nil, &next); err != nil {
			return fmt.Errorf("no broker gave a producer id: check Brokers, Client and, before Kafka 2.8, the IdempotentWrite ACL: %w", err)
		}
		next.unfenced = true
		advice := "grant Write on the transactional id by prefix, or set TransactionalIDPrefix to a prefix that has it"
		if !errors.Is(fenceErr, kerr.TransactionalIDAuthorizationFailed) {
			advice = "check that the cluster supports transactions and has its __transaction_state topic online"
			next.renewAt = time.Now().Add(unfencedLife)
		}
		if !p.identity.unfenced {
			p.config.Logger.Warn("Kafka cannot fence this outbox relay, so a request that is delayed past its lease could repeat old rows after newer ones",
				"fix", advice, "transactional_id", p.transactionalID, "error", fenceErr)
		}
	}
	p.identity = next
	return nil
}

func (p *producer) askForID(ctx context.Context, transactionalID *string, into *identity) error {
	for {
		request := kmsg.NewPtrInitProducerIDRequest()
		request.TransactionalID = transactionalID
		request.TransactionTimeoutMillis = 1000 // it must be within the brokers' limit, and is never used
		reply, err := p.ask(ctx, request)
		if err == nil {
			response := reply.(*kmsg.InitProducerIDResponse)
			if err = kerr.ErrorForCode(response.ErrorCode); err == nil {
				into.id = response.ProducerID
				into.epoch = response.ProducerEpoch
				return nil
			}
		}
		if !kerr.IsRetriable(err) && !errors.Is(err, kerr.ConcurrentTransactions) || !sqlbox.Sleep(ctx, retryWait) {
			return err
		}
	}
}
