package outbox

import (
	"context"
	"database/sql"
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
	entries := make([]entry, len(records))
	for i, r := range records {
		if o.config.Propagate != nil {
			r.Headers = o.config.Propagate(ctx, slices.Clone(r.Headers))
		}
		// Ids that rise with time keep an inbox's index compact.
		entries[i] = entry{Record: r, id: uuid.Must(uuid.NewV7())}
	}
	return o.add(ctx, tx, entries)
}

// entry is a record with its identity.
type entry struct {
	Record
	id uuid.UUID
	// epoch is known only where the id was derived from an offset, which a truncation can give out again.
	epoch keepup.Epoch
}

func (o *Outbox[Tx]) add(ctx context.Context, tx Tx, entries []entry) error {
	if err := sqlbox.InTime(ctx, "outbox: add"); err != nil {
		return err
	}
	rows := make([][]any, len(entries))
	for i, e := range entries {
		if err := checkTopic(e.Topic); err != nil {
			return keepup.Permanent(fmt.Errorf("outbox: record %d: %w", i, err))
		}
		headers := e.storedHeaders()
		if size := len(e.Key) + len(e.Value) + len(headers); size > o.config.MaxRecordBytes {
			return keepup.Permanent(fmt.Errorf("outbox: record %d is %d bytes: shrink it, or raise MaxRecordBytes (%d) and the topic's max.message.bytes",
				i, size, o.config.MaxRecordBytes))
		}
		rows[i] = []any{e.id.String(), e.Topic, sqlbox.Blob(e.Key), sqlbox.Blob(e.Value), sqlbox.Blob(headers)}
	}
	return sqlbox.Unavailable(failed("add", o.db.Dialect.Insert(ctx, o.db.In(tx), addRows, rows)))
}

func (e entry) storedHeaders() []byte {
	// Headers copied from another record must not pass for this one's id.
	headers := slices.DeleteFunc(slices.Clone(e.Headers), isOurs)
	if e.epoch.Known {
		headers = append(headers, kgo.RecordHeader{Key: sqlbox.EpochHeader, Value: fmt.Append(nil, e.epoch.Number)})
	}
	return sqlbox.EncodeHeaders(headers)
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

func checkTopic(topic string) error {
	if len(topic) > 249 || topic == "." || topic == ".." || !topicName.MatchString(topic) {
		return fmt.Errorf("%q is not a topic name: use up to 249 letters, digits, '.', '_' and '-'", topic)
	}
	return nil
}

func isOurs(header kgo.RecordHeader) bool {
	return header.Key == sqlbox.IDHeader || header.Key == sqlbox.ForHeader || header.Key == sqlbox.EpochHeader
}

// HandOffHandler is a route's handler that adds each record to the outbox for another topic, which acknowledges it.
// The new record's id comes from the old one's, so an inbox on that topic skips a record handed off twice.
func (o *Outbox[Tx]) HandOffHandler(topic string) keepup.Handler {
	return keepup.Batch(keepup.Raw, func(ctx context.Context, batch []keepup.Message[[]byte]) error {
		// The fault is the route's, so it pauses with the reason and no record is dead-lettered.
		if checkTopic(topic) != nil || topic == batch[0].Topic {
			return sqlbox.Unavailable(fmt.Errorf("outbox: cannot hand %q off to %q: name another topic", batch[0].Topic, topic))
		}
		entries := make([]entry, len(batch))
		for i, m := range batch {
			source := sqlbox.Identify(m)
			entries[i] = entry{
				Record: Record{topic, m.Key, m.Data, m.Headers},
				id:     uuid.NewSHA1(uuid.Nil, []byte(topic+"\x00"+source)),
				epoch:  sqlbox.EpochOf(m, source),
			}
		}
		return o.db.TransactForHandler(ctx, sql.LevelDefault, func(tx Tx) error { return o.add(ctx, tx, entries) })
	})
}
