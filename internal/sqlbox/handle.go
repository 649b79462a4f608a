package sqlbox

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"time"

	"github.com/keepup-kafka/keepup"
)

// raceTries is how often a handler's transaction is run before its route is paused for the rivals to finish.
const raceTries = 5

// TransactForHandler is Transact for a consumer's call. It leaves one connection of the pool to others.
// A transaction that loses a race is run again, and never counts against its record.
func (d *Driver[Tx]) TransactForHandler(ctx context.Context, level sql.IsolationLevel, work func(Tx) error) error {
	leave, err := d.Gate.enter(ctx)
	if err != nil {
		return Unavailable(err)
	}
	defer leave()
	for try := 1; ; try++ {
		err := d.transactAt(ctx, level, work)
		if !LostRace(err) || keepup.OutcomeOf(err) == keepup.OutcomePermanent {
			return err
		}
		if try == raceTries || !Sleep(ctx, rand.N(time.Millisecond<<try)) {
			return Unavailable(err)
		}
	}
}
