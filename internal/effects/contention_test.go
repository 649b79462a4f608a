package effects_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/internal/sqlbox"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// contentionContract needs transactions that overlap.
func contentionContract[Tx any]() map[string]func(*world[Tx]) {
	return map[string]func(*world[Tx]){
		"serializable handlers that collide run again, and see each other's work": func(w *world[Tx]) {
			in := must(inbox.New(w.inboxDB, inbox.Config{Group: "g", Isolation: sql.LevelSerializable}))
			var bothHaveRead, handlers sync.WaitGroup
			bothHaveRead.Add(2)
			errs := make([]error, 2)
			for i := range errs {
				meet := sync.OnceFunc(func() {
					bothHaveRead.Done()
					bothHaveRead.Wait()
				})
				handle := inbox.Each(in, dataAsID, func(ctx context.Context, tx Tx, _ message) error {
					var before int
					err := w.driver.In(tx).Query(ctx, sqlbox.Into(&before), "SELECT count(*) FROM effects")
					if meet(); err != nil {
						return err
					}
					return w.addEffect(tx, fmt.Sprint(before))
				})
				handlers.Go(func() {
					// A consumer calls again after Unavailable, and spends no attempt.
					for again := true; again; again = keepup.OutcomeOf(errs[i]) == keepup.OutcomeUnavailable {
						errs[i] = handle(w.t.Context(), message{Data: fmt.Sprint(i)})
					}
				})
			}
			handlers.Wait()
			check(w.t, errors.Join(errs...))
			equal(w.t, "effects", w.effects(), "0 1")
		},

		"a transaction that always loses its race is Unavailable": func(w *world[Tx]) {
			err := inbox.Each(w.in, dataAsID, func(ctx context.Context, tx Tx, _ message) error {
				return errorOf(w.driver.In(tx).Exec(ctx, "DO 'BEGIN RAISE serialization_failure; END'"))
			})(w.t.Context(), message{Data: "a"})
			equal(w.t, "outcome", keepup.OutcomeOf(err), keepup.OutcomeUnavailable)
		},

		"a migration that waits for a backup holds up no running build": func(w *world[Tx]) {
			w = w.atVersion1()
			backup := w.begin()
			must(w.driver.In(backup).Exec(w.t.Context(), "LOCK TABLE keepup_inbox IN ACCESS SHARE MODE"))
			log := &logWatch{phrase: "migration waits"}
			migrated := make(chan error, 1)
			go func() {
				migrated <- must(inbox.New(w.inboxDB, inbox.Config{Group: "g", Logger: log.logger()})).Migrate(w.t.Context())
			}()
			testbed.Eventually(w.t, log.check)
			equal(w.t, "the older build claims", w.claimAsVersion1(inEpoch("", 0, 1)), true)
			check(w.t, w.driver.Rollback(w.t.Context(), backup))
			check(w.t, <-migrated)
		},

		"a migration gets its turn among slow handlers that always overlap": func(w *world[Tx]) {
			w = w.atVersion1()
			ctx, cancel := context.WithTimeout(w.t.Context(), testbed.Patience)
			defer cancel()
			// Their transactions end in turn, so one of them always has longer to run than a migration waits at first.
			const handling = 600 * time.Millisecond
			for handler := range 2 {
				done := time.Tick(handling)
				background(w.t, func(busy context.Context) error {
					for busy.Err() == nil {
						err := w.driver.Transact(context.WithoutCancel(busy), func(tx Tx) error {
							_, err := w.driver.In(tx).Exec(context.WithoutCancel(busy), version1ClaimOne, "shipping", fmt.Sprint(handler))
							<-done
							return err
						})
						if err != nil {
							return err
						}
					}
					return nil
				})
				time.Sleep(handling / 2)
			}
			check(w.t, w.in.Migrate(ctx))
		},
	}
}
