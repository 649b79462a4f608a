package keepup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl"
)

// transactor writes the transactions of all Transform routes. The committer's turn guards it.
//
// It has a client of its own, which is replaced after any failure. The next one has the same
// transactional id, so the broker ends what the last left open, and refuses whatever of it is still on the way.
type transactor struct {
	id      string
	options []kgo.Opt
	session *kgo.GroupTransactSession // nil until it is opened, and after a failure
	kill    context.CancelFunc

	budget     int64            // bytes for the next transaction
	roundBytes map[string]int64 // by topic, where a batch has been too large
	separately bool             // a round holds one topic, to learn which is refused
	aborts     int              // in a row, for offsets that were not taken
}

// transactionalIDStem is how the transactional id of each of the group's members begins.
func (c *Config) transactionalIDStem() string { return c.TransactionalIDPrefix + c.Group + "/" }

func newTransactor(config Config) *transactor {
	id := config.transactionalIDStem() + cmp.Or(config.InstanceID, rand.Text())
	return &transactor{id: id, budget: maxTransactionBytes, roundBytes: map[string]int64{}}
}

// start finds now what would otherwise fail every commit.
func (x *transactor) start(ctx context.Context, consumer *kgo.Client, group string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := checkFencing(ctx, consumer); err != nil {
		return err
	}
	// The session needs a group to commit offsets. With no topics, it never joins.
	x.options = append(connectionOptions(consumer), kgo.TransactionalID(x.id), kgo.ConsumerGroup(group))
	for {
		err := x.open(ctx)
		if refusal, ok := errors.AsType[*kerr.Error](err); err == nil || ctx.Err() != nil || ok && !refusal.Retriable {
			return x.explain(err)
		}
		time.Sleep(commitPause) // a new cluster has yet to make its transaction log
	}
}

// checkFencing requires KIP-447, without which a member that has been replaced could still commit.
func checkFencing(ctx context.Context, client *kgo.Client) error {
	response, err := kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, client)
	if err != nil {
		return err
	}
	for _, versions := range []*kversion.Versions{kversion.FromApiVersionsResponse(response), client.OptValue(kgo.MaxVersions).(*kversion.Versions)} {
		if versions == nil {
			continue
		}
		commit, _ := versions.LookupMaxKeyVersion(int16(kmsg.TxnOffsetCommit))
		fetch, _ := versions.LookupMaxKeyVersion(int16(kmsg.OffsetFetch))
		if commit < 3 || fetch < 7 {
			return errors.New("a Transform needs the transactions of Kafka 2.5 or later, which the brokers lack or kgo.MaxVersions rules out")
		}
	}
	return nil
}

// connectionOptions copies how the consumer's client connects and writes. The user's options are
// not used again: a hook expects one client, and some others would break transactions.
func connectionOptions(from *kgo.Client) []kgo.Opt {
	var mechanisms []sasl.Mechanism
	for _, mechanism := range from.OptValue(kgo.SASL).([]sasl.Mechanism) {
		mechanisms = append(mechanisms, struct{ sasl.Mechanism }{mechanism}) // hides Close, as the consumer's client still needs it
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(from.OptValue(kgo.SeedBrokers).([]string)...), kgo.SASL(mechanisms...), kgo.DisableClientMetrics(),
		kgo.ProducerBatchCompression(from.OptValue(kgo.ProducerBatchCompression).([]kgo.CompressionCodec)...),
		kgo.ProducerBatchMaxBytes(clientBatchBytes), kgo.MetadataMinAge(commitPause),
		copied(from, kgo.Dialer), copied(from, kgo.ClientID), copied(from, kgo.MaxVersions), copied(from, kgo.RetryBackoffFn),
		copied(from, kgo.RequestTimeoutOverhead), copied(from, kgo.ConnIdleTimeout), copied(from, kgo.BrokerMaxWriteBytes),
		copied(from, kgo.RecordPartitioner), copied(from, kgo.TransactionTimeout),
	}
	if logger, ok := from.OptValue(kgo.WithLogger).(kgo.Logger); ok {
		options = append(options, kgo.WithLogger(logger))
	}
	return options
}

func copied[Value any, Option kgo.Opt](from *kgo.Client, option func(Value) Option) kgo.Opt {
	return option(from.OptValue(option).(Value))
}

// open returns nil once no earlier transaction of this id is open.
func (x *transactor) open(ctx context.Context) (err error) {
	if x.session == nil {
		life, kill := context.WithCancel(context.Background())
		if x.session, err = kgo.NewGroupTransactSession(append([]kgo.Opt{kgo.WithContext(life)}, x.options...)...); err != nil {
			kill()
			return err
		}
		x.kill = kill
	}
	if _, _, err = x.session.Client().ProducerID(ctx); err != nil {
		x.close()
	}
	return err
}

func (x *transactor) close() {
	if x.session != nil {
		x.kill() // or Close could wait on a broker that is gone
		x.session.Close()
		x.session = nil
	}
}

func (x *transactor) explain(err error) error {
	switch {
	case errors.Is(err, kerr.TransactionalIDAuthorizationFailed):
		return fmt.Errorf("this client lacks the Write ACL on the transactional id %q: grant it by prefix, or set Config.TransactionalIDPrefix to one that has it: %w", x.id, err)
	case errors.Is(err, kerr.InvalidTransactionTimeout):
		return fmt.Errorf("set kgo.TransactionTimeout in Config.Client to at most the brokers' transaction.max.timeout.ms: %w", err)
	default:
		return err
	}
}
