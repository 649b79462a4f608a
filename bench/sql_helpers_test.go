//go:build linux

package bench

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

const sqlWorkers = 16

func succeed(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func openPgx(b *testing.B, url string) *pgxpool.Pool {
	pool, err := pgxpool.New(b.Context(), fmt.Sprint(url, "&pool_max_conns=", sqlWorkers+4))
	succeed(b, err)
	b.Cleanup(pool.Close)
	return pool
}

func openStd(b *testing.B, url string) inbox.DB[*sql.Tx] {
	db, err := sql.Open("pgx", url)
	succeed(b, err)
	db.SetMaxIdleConns(sqlWorkers)
	b.Cleanup(func() { db.Close() })
	return inbox.Postgres(db)
}

// callsPerSecond has sqlWorkers share n calls, numbered from 0.
func callsPerSecond(b *testing.B, n int, call func(ctx context.Context, i int64) error) float64 {
	var next atomic.Int64
	var workers sync.WaitGroup
	began := time.Now()
	for range sqlWorkers {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
				if err := call(b.Context(), i); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	workers.Wait()
	return float64(n) / time.Since(began).Seconds()
}

func execute(b *testing.B, conn sqlbox.Conn, statement string, args ...any) {
	b.Helper()
	_, err := conn.Exec(b.Context(), statement, args...)
	succeed(b, err)
}

func countRows(b *testing.B, conn sqlbox.Conn, from string) (n int) {
	b.Helper()
	succeed(b, conn.Query(b.Context(), sqlbox.Into(&n), "SELECT count(*) FROM "+from))
	return n
}

func spreadOf(format string, figures []float64) string {
	return fmt.Sprintf(format+" to "+format, slices.Min(figures), slices.Max(figures))
}
