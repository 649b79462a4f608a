package outbox

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

// Record is a record to publish. Its timestamp will be the time that it is sent.
type Record struct {
	Topic   string             // it must exist by the time that the record is sent
	Key     []byte             // nil for none; such records keep no order
	Value   []byte             // nil for a tombstone
	Headers []kgo.RecordHeader // the relay adds its own, which begin "keepup-outbox-"
}

const addRows = `INSERT INTO keepup_outbox (id, topic, key, value, headers)`

// Add stores records in your transaction, each with a new id. Roll back if it fails.
//
// Records with the same topic and key are published in the order added, within a transaction and
// between transactions that do not overlap. To order those that might, lock the key's own row first.
//
// For use in a handler, a bad record's error comes marked keepup.Permanent, and the database's keepup.Unavailable.
// A context or a transaction that has already ended gives a plain error.
func (o *Outbox[Tx]) Add(ctx context.Context, tx Tx, records ...Record) error {
	// Ids that rise with time keep an inbox's index compact.
	return o.add(ctx, tx, records, func(int) uuid.UUID { return uuid.Must(uuid.NewV7()) })
}

func (o *Outbox[Tx]) add(ctx context.Context, tx Tx, records []Record, id func(index int) uuid.UUID) error {
	if err := sqlbox.InTime(ctx, "outbox: add"); err != nil {
		return err
	}
	rows := make([][]any, len(records))
	for i, r := range records {
		if err := checkTopic(r.Topic); err != nil {
			return keepup.Permanent(fmt.Errorf("outbox: record %d: %w", i, err))
		}
		// Headers copied from another record must not pass for this one's id.
		headers := sqlbox.EncodeHeaders(slices.DeleteFunc(slices.Clone(r.Headers), isOurs))
		if size := len(r.Key) + len(r.Value) + len(headers); size > o.config.MaxRecordBytes {
			return keepup.Permanent(fmt.Errorf("outbox: record %d is %d bytes: shrink it, or raise MaxRecordBytes (%d) and the topic's max.message.bytes",
				i, size, o.config.MaxRecordBytes))
		}
		rows[i] = []any{id(i).String(), r.Topic, sqlbox.Blob(r.Key), sqlbox.Blob(r.Value), sqlbox.Blob(headers)}
	}
	return sqlbox.Unavailable(failed("add", o.db.Dialect.Insert(ctx, o.db.In(tx), addRows, rows)))
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

func checkTopic(topic string) error {
	if len(topic) > 249 || topic == "." || topic == ".." || !topicName.MatchString(topic) {
		return fmt.Errorf("%q is not a topic name: use up to 249 letters, digits, '.', '_' and '-'", topic)
	}
	return nil
}

func isOurs(header kgo.RecordHeader) bool {
	return header.Key == sqlbox.IDHeader || header.Key == sqlbox.ForHeader
}

// HandOffHandler is a route's handler that adds each record to the outbox for another topic, which acknowledges it.
// The new record's id comes from the old one's, so an inbox on that topic skips a record handed off twice.
func (o *Outbox[Tx]) HandOffHandler(topic string) keepup.Handler {
	return keepup.Batch(keepup.Raw, func(ctx context.Context, batch []keepup.Message[[]byte]) error {
		// The fault is the route's, so it pauses with the reason and no record is dead-lettered.
		if checkTopic(topic) != nil || topic == batch[0].Topic {
			return sqlbox.Unavailable(fmt.Errorf("outbox: cannot hand %q off to %q: name another topic", batch[0].Topic, topic))
		}
		records := make([]Record, len(batch))
		for i, m := range batch {
			records[i] = Record{topic, m.Key, m.Data, m.Headers}
		}
		return o.db.Transact(ctx, func(tx Tx) error {
			return o.add(ctx, tx, records, func(i int) uuid.UUID {
				return uuid.NewSHA1(uuid.Nil, []byte(topic+"\x00"+sqlbox.Identify(batch[i])))
			})
		})
	})
}
