package outbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

// Status is how far behind an outbox is.
type Status struct {
	// OldestAge is how long the oldest unsent row has waited, held or not, and 0 only when there is none. Alert on it.
	OldestAge time.Duration
	// Refused counts the rows that are set aside, and Held the later rows of their keys.
	Refused, Held int64
	// Relaying is whether some relay holds the lease.
	Relaying bool
}

const readStatus = `SELECT
	(SELECT {age created_at} FROM keepup_outbox ORDER BY seq LIMIT 1),
	max({age created_at}), count(reason), count(*) - count(reason),
	EXISTS (SELECT 1 FROM keepup_outbox_lease WHERE expires_at > {now})
	FROM keepup_outbox_held`

// Status reads the tables, so any process can ask, also when no relay runs.
func (o *Outbox[Tx]) Status(ctx context.Context) (Status, error) {
	var s Status
	var waiting, held *int64
	err := newStore(o.db, statementTimeout).transact(ctx, func(ctx context.Context, conn sqlbox.Conn) error {
		return conn.Query(ctx, sqlbox.Into(&waiting, &held, &s.Refused, &s.Held, &s.Relaying), o.db.Dialect.SQL(readStatus))
	})
	for _, millis := range []*int64{waiting, held} {
		if millis != nil {
			s.OldestAge = max(s.OldestAge, time.Duration(max(*millis, 1))*time.Millisecond)
		}
	}
	return s, failed("status", err)
}

// Refusal is a row that is set aside. The later rows of its topic and key wait behind it.
type Refusal struct {
	ID     string // for Release or Discard
	Topic  string
	Key    []byte
	Reason string // Kafka's error, or what is wrong with the row
	// WillRetry is set when the fault is the topic's or the partition's, and not the row's: the relay tries again by itself.
	// Any other row waits for Release or Discard.
	WillRetry bool
}

const listRefused = `SELECT id, topic, key, key IS NULL, reason, retry FROM keepup_outbox_held WHERE reason IS NOT NULL ORDER BY seq LIMIT 1000`

// Refused lists the rows that are set aside: the oldest thousand, if there are more.
func (o *Outbox[Tx]) Refused(ctx context.Context) ([]Refusal, error) {
	var refusals []Refusal
	err := o.db.Pool.Query(ctx, func(row sqlbox.Row) error {
		var r Refusal
		var nullKey bool
		err := row.Scan(&r.ID, &r.Topic, &r.Key, &nullKey, &r.Reason, &r.WillRetry)
		r.Key = sqlbox.Scanned(r.Key, nullKey)
		refusals = append(refusals, r)
		return err
	}, listRefused)
	if err != nil {
		return nil, failed("list refused rows", err)
	}
	return refusals, nil
}

// ErrNotRefused is wrapped by Release and Discard when no row that is set aside has the id.
var ErrNotRefused = errors.New("no refused row has this id: see Refused")

// Release has the relay try a refused row again, and then the rows behind it. Fix the cause first.
func (o *Outbox[Tx]) Release(ctx context.Context, id string) error {
	return o.resolve(ctx, "release", `UPDATE keepup_outbox_held SET reason = NULL, retry = false WHERE id = $1 AND reason IS NOT NULL`, id)
}

// Discard deletes a refused row for good, and has the relay send the rows behind it.
func (o *Outbox[Tx]) Discard(ctx context.Context, id string) error {
	return o.resolve(ctx, "discard", `DELETE FROM keepup_outbox_held WHERE id = $1 AND reason IS NOT NULL`, id)
}

// resolve only unblocks a key. The relay moves its rows, so that they cannot pass one another.
func (o *Outbox[Tx]) resolve(ctx context.Context, action, statement, id string) error {
	changed, err := o.db.Pool.Exec(ctx, o.db.Dialect.SQL(statement), id)
	if err == nil && changed == 0 {
		err = ErrNotRefused
	}
	return failed(fmt.Sprintf("%s %q", action, id), err)
}
