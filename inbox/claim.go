package inbox

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

const (
	// An id that is stored is claimed again only in an epoch that it lacks. A NULL on either side makes the condition fail.
	// The row is locked even then, so a repeat's durable commit also flushes the commit that stored the id.
	onConflict = ` ON CONFLICT (consumer_group, id) DO UPDATE SET epochs = keepup_inbox.epochs || excluded.epochs, claimed_at = {now}
		WHERE keepup_inbox.epochs NOT LIKE '%' || excluded.epochs || '%'`
	claimOne = `INSERT INTO keepup_inbox (consumer_group, id, epochs) SELECT $1, $2, nullif($3, '') WHERE {durably}` + onConflict
	// Batches that overlap lock their ids in the same order, and so cannot deadlock.
	claimMany = `INSERT INTO keepup_inbox (consumer_group, id, epochs) SELECT $1, key, nullif(value, '') FROM {pairs $2}
		WHERE {durably} ORDER BY key` + onConflict + ` RETURNING id`
)

var errEmptyID = keepup.Permanent(errors.New("inbox: the id is empty, which would make every such record a repeat of the first: give each its own"))

// claim is what the inbox knows of one record.
type claim struct {
	Repeat // what is reported if the record is one
	epoch  keepup.Epoch
}

func claimFor[T any](m keepup.Message[T], id string) claim {
	return claim{Repeat{ID: id, Topic: m.Topic, Partition: m.Partition, Offset: m.Offset}, sqlbox.EpochOf(m, id)}
}

// storedEpoch is the epoch as the epochs column lists it, or empty if it is unknown.
func (c claim) storedEpoch() string {
	if !c.epoch.Known {
		return ""
	}
	return "/" + strconv.Itoa(int(c.epoch.Number)) + "/"
}

// Claim stores an id in your transaction, and reports whether it is new. If it is, do the
// work in the same transaction; a rollback gives the id back. While another transaction
// holds the same id, Claim waits to see whether that one commits. For a DefaultID, use ClaimMessage.
//
// A database error comes marked keepup.Unavailable, and an empty id keepup.Permanent.
// A context or a transaction that has already ended gives a plain error.
func (in *Inbox[Tx]) Claim(ctx context.Context, tx Tx, id string) (isNew bool, err error) {
	all, err := in.ClaimAll(ctx, tx, []string{id})
	return err == nil && all[0], err
}

// ClaimAll is Claim for many ids, in one statement. An id that is listed twice is new only the first time.
func (in *Inbox[Tx]) ClaimAll(ctx context.Context, tx Tx, ids []string) (isNew []bool, err error) {
	claims := make([]claim, len(ids))
	for i, id := range ids {
		claims[i].ID = id
	}
	isNew, err = in.store(ctx, tx, claims)
	in.reportRepeats(claims, isNew)
	return isNew, err
}

// ClaimMessage is Claim for a record's DefaultID. It also stores the leader epoch,
// so a new record that took an old one's offset after a truncation is not a repeat.
func ClaimMessage[T, Tx any](ctx context.Context, in *Inbox[Tx], tx Tx, m keepup.Message[T]) (isNew bool, err error) {
	all, err := ClaimMessages(ctx, in, tx, []keepup.Message[T]{m})
	return err == nil && all[0], err
}

// ClaimMessages is ClaimMessage for many records, in one statement.
func ClaimMessages[T, Tx any](ctx context.Context, in *Inbox[Tx], tx Tx, batch []keepup.Message[T]) (isNew []bool, err error) {
	claims := make([]claim, len(batch))
	for i, m := range batch {
		claims[i] = claimFor(m, sqlbox.Identify(m))
	}
	isNew, err = in.store(ctx, tx, claims)
	in.reportRepeats(claims, isNew)
	return isNew, err
}

// store says which claims are new. It returns nil with an error.
func (in *Inbox[Tx]) store(ctx context.Context, tx Tx, claims []claim) (isNew []bool, err error) {
	if len(claims) == 0 {
		return nil, nil
	}
	if slices.ContainsFunc(claims, func(c claim) bool { return c.ID == "" }) {
		return nil, errEmptyID
	}
	if err := sqlbox.InTime(ctx, "inbox: claim"); err != nil {
		return nil, err
	}
	isNew = make([]bool, len(claims))
	if len(claims) == 1 {
		err = in.storeOne(ctx, in.db.In(tx), claims[0], &isNew[0])
	} else {
		err = in.storeMany(ctx, in.db.In(tx), claims, isNew)
	}
	if err != nil {
		return nil, failed("claim", err)
	}
	return isNew, nil
}

func (in *Inbox[Tx]) storeOne(ctx context.Context, conn sqlbox.Conn, c claim, isNew *bool) error {
	changed, err := conn.Exec(ctx, in.claimOne, in.config.Group, storable(c.ID), c.storedEpoch())
	*isNew = changed == 1
	return err
}

func (in *Inbox[Tx]) storeMany(ctx context.Context, conn sqlbox.Conn, claims []claim, isNew []bool) error {
	epochs := make(map[string]string, len(claims))
	first := make(map[string]int, len(claims))
	// One statement cannot change a row twice, so an id that comes again in another epoch gets a statement of its own.
	var inOtherEpochs []int
	for i, c := range claims {
		id := storable(c.ID)
		if earlier, listed := first[id]; !listed {
			first[id] = i
			epochs[id] = c.storedEpoch()
		} else if claims[earlier].epoch != c.epoch {
			inOtherEpochs = append(inOtherEpochs, i)
		}
	}
	err := conn.Query(ctx, func(row sqlbox.Row) error {
		var id string
		if err := row.Scan(&id); err != nil {
			return err
		}
		i, asked := first[id]
		if !asked {
			return errors.New("the database changed an id: use UTF-8 as the client encoding")
		}
		isNew[i] = true
		return nil
	}, in.claimMany, in.config.Group, sqlbox.Pairs(epochs))
	if err != nil {
		return err
	}
	for _, i := range inOtherEpochs {
		if err := in.storeOne(ctx, conn, claims[i], &isNew[i]); err != nil {
			return err
		}
	}
	return nil
}
