package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/outbox"
)

type database struct {
	*sql.DB
	forInbox  inbox.DB[*sql.Tx]
	forOutbox outbox.DB[*sql.Tx]
	close     func()
}

func openDatabase(ctx context.Context, url string) (*database, error) {
	if url == "" {
		return openSQLite()
	}
	config, err := pgx.ParseConfig(url)
	if err != nil { // its text may quote the password
		return nil, errors.New("-postgres is not a URL such as postgres://user@host:5432/database")
	}
	db := stdlib.OpenDB(*config)
	// The relay, the pruning and a scrape each need a connection beside the handlers'.
	db.SetMaxOpenConns(concurrency + 3)
	db.SetMaxIdleConns(concurrency + 3)
	if err := db.PingContext(ctx); err != nil {
		db.Close()
		return nil, fmt.Errorf("check -postgres: %w", err)
	}
	return &database{db, inbox.Postgres(db), outbox.Postgres(db), func() { db.Close() }}, nil
}

func openSQLite() (*database, error) {
	dir, err := os.MkdirTemp("", "keepup-orders-")
	if err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", filepath.Join(dir, "shop.db")+"?_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)")
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &database{db, inbox.SQLite(db), outbox.SQLite(db), func() {
		db.Close()
		os.RemoveAll(dir)
	}}, nil
}
