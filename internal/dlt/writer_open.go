package dlt

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/logs"
)

const (
	// transactionTimeout is how long a replay that is killed can hold up the destination's read-committed consumers.
	transactionTimeout = 30 * time.Second
	retryPause         = 100 * time.Millisecond
	// replayHeaderRoom is more than the replay headers can add to a record.
	replayHeaderRoom = 2048
)

// Connect opens another client to the same cluster, with these options added.
type Connect func(context.Context, ...kgo.Opt) (*kgo.Client, error)

type writerSettings struct {
	transactionalID string // empty for none
	guarded         bool   // stop when someone else writes to the ledger
	// messageBytes is what every destination takes in one batch. The largest record may be more, and fit once compressed.
	messageBytes, largest int64
}

func (s writerSettings) oversized() bool { return s.largest+replayHeaderRoom > s.messageBytes }

// openWriter ends any earlier run's transaction before it reads the rest of the ledger, so that nothing is in doubt.
func (t *Topic) openWriter(ctx context.Context, connect Connect, settings writerSettings) (*writer, error) {
	batchBytes := func(topic string) int32 {
		if ledger.IsTopic(topic) {
			return usualMessageBytes
		}
		return int32(max(settings.messageBytes, settings.largest+replayHeaderRoom))
	}
	options := []kgo.Opt{
		kgo.RequiredAcks(kgo.AllISRAcks()), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytesFn(batchBytes),
		kgo.MaxBufferedRecords(batchRecords + 1), kgo.MetadataMinAge(retryPause),
	}
	if settings.transactionalID == "" {
		options = append(options, kgo.DisableIdempotentWrite()) // where transactions are denied, so may this be
	} else {
		options = append(options, kgo.TransactionalID(settings.transactionalID), kgo.TransactionTimeout(transactionTimeout))
	}
	client, err := connect(ctx, options...)
	if err != nil {
		return nil, err
	}
	w := &writer{writerSettings: settings, topic: t, client: client}
	if err = w.fenceOthers(ctx); err == nil {
		err = t.prepareLedger(ctx)
	}
	if err != nil {
		client.Close()
		return nil, err
	}
	w.next = t.ledgerEnd
	return w, nil
}

func (w *writer) fenceOthers(ctx context.Context) error {
	if w.transactionalID == "" {
		return nil
	}
	err := persist(ctx, func(ctx context.Context) error {
		_, _, err := w.client.ProducerID(ctx)
		return err
	}, func(err error) bool { return kerr.IsRetriable(err) || errors.Is(err, kerr.ConcurrentTransactions) })
	const fallback = "pass --at-least-once, with which a crash or a second run at the same time can replay some records twice"
	switch {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, kerr.TransactionalIDAuthorizationFailed):
		return fmt.Errorf("transactions are not permitted, so nothing was sent: grant Write on the transactional id %q, "+
			"name one that you may use with --transactional-id, or %s", w.transactionalID, fallback)
	default:
		return fmt.Errorf("cannot start a transaction, so nothing was sent (%w): if the cluster has none, %s", err, fallback)
	}
}

// CheckLedger refuses a ledger that cannot be read, or would forget. Without DescribeConfigs it is taken on trust.
func (t *Topic) CheckLedger(ctx context.Context) error {
	if t.LedgerErr != nil || t.ledgerLog == nil {
		return t.LedgerErr
	}
	settings, err := t.cluster.Configs(ctx, t.ledgerLog.Name)
	if err == nil && settings["cleanup.policy"] != "compact" && (settings["retention.ms"] != "-1" || settings["retention.bytes"] != "-1") {
		return fmt.Errorf("the ledger %s deletes old entries, so records could be replayed twice: set its cleanup.policy to compact", t.ledgerLog.Name)
	}
	return nil
}

// prepareLedger creates the ledger if there is none, and reads it to its end.
func (t *Topic) prepareLedger(ctx context.Context) error {
	if t.ledgerLog != nil {
		return t.readLedger(ctx)
	}
	name, settings := ledger.TopicFor(t.Name), map[string]*string{"cleanup.policy": new("compact")}
	_, err := kadm.NewClient(t.cluster.Client).CreateTopic(ctx, 1, int16(t.log.Replicas), settings, name)
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return fmt.Errorf("cannot create the ledger (%w): have the topic %s created, with one partition and cleanup.policy=compact", err, name)
	}
	// Brokers take a moment to learn of a new topic.
	return persist(ctx, t.readLedger, func(err error) bool { return kerr.IsRetriable(err) || errors.Is(err, logs.ErrNoTopic) })
}

// persist repeats a step for as long as its error may pass, within the time that a transaction has.
func persist(ctx context.Context, step func(context.Context) error, mayPass func(error) bool) error {
	ctx, cancel := context.WithTimeout(ctx, transactionTimeout)
	defer cancel()
	for {
		if err := step(ctx); err == nil || !mayPass(err) || sleep(ctx, retryPause) != nil {
			return err
		}
	}
}
