package history

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// The bounds of a Filter.
const (
	DefaultLimit = 500
	MaxLimit     = 5000
	// MaxListBytes ends a list of very large items early, as its limit does.
	MaxListBytes = 8 << 20
)

// Filter picks the events, findings or alerts that touch a range. A zero field picks all.
// Lists have the latest to begin first.
type Filter struct {
	Cluster, Group string
	From, To       time.Time
	Limit          int // 0 means DefaultLimit
}

// listing is a query of rows that have the columns id, cluster, first, last and json.
type listing[T any] struct {
	selection string // SELECT ... FROM ...
	ofGroup   string // the condition for one group, whose name is :group
	also      string // a further condition on :also, beginning with AND
	alsoValue any
	// row returns the variables to scan a row into.
	row func(*T) []any
}

func (l listing[T]) list(ctx context.Context, s *Store, f Filter) (items []T, truncated bool, err error) {
	limit, err := bounded("limit", f.Limit, DefaultLimit, MaxLimit)
	if err != nil {
		return nil, false, err
	}
	from, to := f.From.UnixMilli(), endOfTime
	if !f.To.IsZero() {
		to = f.To.UnixMilli()
	}
	if from > to {
		return nil, false, fmt.Errorf("%w: from is after to", ErrQuery)
	}
	query := l.selection + " WHERE last >= :from AND first <= :to " + l.also
	if f.Group != "" {
		query += " AND " + l.ofGroup
	}
	switch {
	case f.Cluster != "" && f.Group != "":
		query += " AND cluster = :cluster"
	case f.Cluster != "":
		query += " AND +cluster = :cluster" // the plus keeps SQLite on the index by age
	}
	args := named{"from": from, "to": to, "cluster": f.Cluster, "group": f.Group, "also": l.alsoValue, "limit": limit + 1}
	items = []T{}
	var item, blank T
	var bytes int
	columns := l.row(&item)
	for i, column := range columns {
		if scanner, ok := column.(fromJSON); ok {
			columns[i] = measuredJSON{scanner, &bytes}
		}
	}
	err = s.read(ctx, func(t *txn) error {
		err := t.each(query+" ORDER BY first DESC, id DESC LIMIT :limit", args.list(), columns, func() error {
			if len(items) == limit || len(items) > 0 && bytes > MaxListBytes {
				return errListFull
			}
			items, item = append(items, item), blank
			return nil
		})
		truncated = errors.Is(err, errListFull)
		if truncated {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, false, err
	}
	return items, truncated, nil
}

// errListFull ends the reading of rows when there is one more than fits.
var errListFull = errors.New("the list is full")

// measuredJSON is fromJSON that adds the column's size to a total.
type measuredJSON struct {
	fromJSON
	total *int
}

func (m measuredJSON) Scan(column any) error {
	text, _ := column.(string)
	*m.total += len(text)
	return m.fromJSON.Scan(column)
}

// fromJSON scans a column of JSON.
type fromJSON struct{ into any }

func (j fromJSON) Scan(column any) error {
	text, _ := column.(string)
	if err := json.Unmarshal([]byte(text), j.into); err != nil {
		return corrupt(err)
	}
	return nil
}

// fromMillis scans a column of times, and leaves the zero time for a null.
type fromMillis struct{ into *time.Time }

func (m fromMillis) Scan(column any) error {
	if ms, ok := column.(int64); ok {
		*m.into = instant(ms)
	}
	return nil
}
