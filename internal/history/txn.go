package history

import (
	"cmp"
	"context"
	"database/sql"
)

// txn is a transaction that prepares each statement once.
type txn struct {
	ctx        context.Context
	tx         *sql.Tx
	statements map[string]*sql.Stmt
}

func transact(ctx context.Context, db *sql.DB, work func(*txn) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it has nothing to undo after a commit
	if err = work(&txn{ctx: ctx, tx: tx, statements: map[string]*sql.Stmt{}}); err == nil {
		err = tx.Commit()
	}
	if err != nil {
		return cmp.Or(ctx.Err(), err) // a cancelled transaction says only that it is over
	}
	return nil
}

func (t *txn) prepare(query string) (statement *sql.Stmt, err error) {
	if statement = t.statements[query]; statement == nil {
		statement, err = t.tx.PrepareContext(t.ctx, query)
		t.statements[query] = statement
	}
	return statement, err
}

func (t *txn) exec(query string, args ...any) error {
	_, err := t.change(query, args...)
	return err
}

// change reports whether the statement touched any row.
func (t *txn) change(query string, args ...any) (bool, error) {
	statement, err := t.prepare(query)
	if err != nil {
		return false, err
	}
	result, err := statement.ExecContext(t.ctx, args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// each scans every row of a query into the same variables, and calls visit, if there is one, after each.
func (t *txn) each(query string, args, into []any, visit func() error) error {
	statement, err := t.prepare(query)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(t.ctx, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err = rows.Scan(into...); err == nil && visit != nil {
			err = visit()
		}
		if err != nil {
			return err
		}
	}
	return rows.Err()
}

// one scans a query's only row. With no row, it leaves the variables as they are.
func (t *txn) one(query string, args []any, into ...any) error {
	return t.each(query, args, into, nil)
}

// named holds a statement's arguments by name. It may hold more than the statement uses.
type named map[string]any

func (n named) list() (args []any) {
	for name, value := range n {
		args = append(args, sql.Named(name, value))
	}
	return args
}
