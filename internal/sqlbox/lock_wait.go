package sqlbox

import (
	"context"
	"slices"
	"time"
)

const briefLockWait = 200 * time.Millisecond

// lockWaits chooses how long a migration may wait for a table. Every other statement on the table queues behind it meanwhile.
//
// A backup would outlast any wait, so the wait stays brief until the transactions that were in the way have ended.
// If others are in the way by then, they are handlers that overlap, and only a wait as long as one of them gets a turn.
type lockWaits struct {
	longest time.Duration
	holders []string
}

// next is called before each further try, with the transactions that now hold the tables.
func (w *lockWaits) next(holders []string) time.Duration {
	if slices.ContainsFunc(holders, func(holder string) bool { return slices.Contains(w.holders, holder) }) {
		return briefLockWait
	}
	w.holders = holders
	w.longest = max(2*w.longest, briefLockWait)
	return w.longest
}

// lockHolders names the transactions that hold a table which is named after the schema.
func (s Schema) lockHolders(ctx context.Context, d *Dialect, conn Conn) (holders []string, err error) {
	err = conn.Query(ctx, func(row Row) error {
		holders = append(holders, "")
		return row.Scan(&holders[len(holders)-1])
	}, d.lockHolders, "keepup_"+s.Name)
	return holders, err
}
