package inbox

import (
	"context"
	"errors"
	"slices"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

const (
	claimOne = `INSERT INTO keepup_inbox (consumer_group, id) VALUES ($1, $2) ON CONFLICT DO NOTHING`
	// Batches that overlap lock their ids in the same order, and so cannot deadlock.
	claimMany = `INSERT INTO keepup_inbox (consumer_group, id) SELECT $1, value FROM {texts $2} ORDER BY value
		ON CONFLICT DO NOTHING RETURNING id`
)

var errEmptyID = keepup.Permanent(errors.New("inbox: the id is empty, which would make every such record a repeat of the first: give each its own"))

// Claim stores an id in your transaction, and reports whether it is new. If it is, do the
// work in the same transaction; a rollback gives the id back. While another transaction
// holds the same id, Claim waits to see whether that one commits.
//
// A database error comes marked keepup.Unavailable, and an empty id keepup.Permanent.
// A context or a transaction that has already ended gives a plain error.
func (in *Inbox[Tx]) Claim(ctx context.Context, tx Tx, id string) (isNew bool, err error) {
	if id == "" {
		return false, errEmptyID
	}
	if err := sqlbox.InTime(ctx, "inbox: claim"); err != nil {
		return false, err
	}
	added, err := in.db.In(tx).Exec(ctx, in.claimOne, in.config.Group, storable(id))
	return added == 1, failed("claim", err)
}

// ClaimAll is Claim for many ids, in one statement. An id that is listed twice is new only the first time.
func (in *Inbox[Tx]) ClaimAll(ctx context.Context, tx Tx, ids []string) (isNew []bool, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	if slices.Contains(ids, "") {
		return nil, errEmptyID
	}
	if err := sqlbox.InTime(ctx, "inbox: claim"); err != nil {
		return nil, err
	}
	stored, first := make([]string, len(ids)), make(map[string]int, len(ids))
	for i, id := range slices.Backward(ids) {
		stored[i] = storable(id)
		first[stored[i]] = i
	}
	isNew = make([]bool, len(ids))
	err = in.db.In(tx).Query(ctx, func(row sqlbox.Row) error {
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
	}, in.claimMany, in.config.Group, sqlbox.List(stored))
	if err != nil {
		return nil, failed("claim", err)
	}
	return isNew, nil
}
