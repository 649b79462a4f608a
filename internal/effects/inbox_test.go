package effects_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/inbox"
)

type message = keepup.Message[string]

func dataAsID(m message) (string, error) { return m.Data, nil }

func messages(names ...string) (batch []message) {
	for _, name := range names {
		batch = append(batch, message{Data: name})
	}
	return batch
}

func (w *world[Tx]) applyOne(_ context.Context, tx Tx, m message) error {
	return w.addEffect(tx, m.Data)
}

func (w *world[Tx]) applyAll(_ context.Context, tx Tx, batch []message) (err error) {
	for _, m := range batch {
		err = errors.Join(err, w.addEffect(tx, m.Data))
	}
	return err
}

func (w *world[Tx]) claimAll(in *inbox.Inbox[Tx], ids ...string) (isNew []bool) {
	w.t.Helper()
	w.commit(func(tx Tx) (err error) {
		isNew, err = in.ClaimAll(w.t.Context(), tx, ids)
		return err
	})
	return isNew
}

var errHandler = errors.New("the handler failed")

func inboxContract[Tx any]() map[string]func(*world[Tx]) {
	return map[string]func(*world[Tx]){
		"a repeat is skipped, within its group": func(w *world[Tx]) {
			other := must(inbox.New(w.inboxDB, inbox.Config{Group: "billing"}))
			for _, in := range []*inbox.Inbox[Tx]{w.in, w.in, other, other} {
				check(w.t, inbox.Each(in, dataAsID, w.applyOne)(w.t.Context(), message{Data: "a"}))
			}
			equal(w.t, "effects", w.effects(), "a a")
		},

		"an error or a panic gives the id back": func(w *world[Tx]) {
			handle := inbox.Each(w.in, dataAsID, func(_ context.Context, tx Tx, m message) error {
				check(w.t, w.addEffect(tx, fmt.Sprint(m.Attempt)))
				if m.Attempt == 2 {
					panic(errHandler)
				}
				return map[int]error{1: errHandler}[m.Attempt]
			})
			equal(w.t, "the handler's error", errors.Is(handle(w.t.Context(), message{Data: "a", Attempt: 1}), errHandler), true)
			func() {
				defer func() { equal(w.t, "it panicked", recover() != nil, true) }()
				_ = handle(w.t.Context(), message{Data: "a", Attempt: 2})
			}()
			check(w.t, handle(w.t.Context(), message{Data: "a", Attempt: 3}))
			equal(w.t, "effects", w.effects(), "3")
		},

		"a commit that is refused gives the id back": func(w *world[Tx]) {
			w.exec("CREATE TABLE accounts (name text PRIMARY KEY, parent text REFERENCES accounts (name) DEFERRABLE INITIALLY DEFERRED)")
			orphan := inbox.Each(w.in, dataAsID, func(ctx context.Context, tx Tx, _ message) error {
				return errorOf(w.driver.In(tx).Exec(ctx, "INSERT INTO accounts VALUES ('child', 'nobody')"))
			})
			says(w.t, orphan(w.t.Context(), message{Data: "a"}), "commit: ")
			check(w.t, inbox.Each(w.in, dataAsID, w.applyOne)(w.t.Context(), message{Data: "a"}))
			equal(w.t, "effects", w.effects(), "a")
		},

		"consumers that race on ids apply each once": func(w *world[Tx]) {
			ids := strings.Fields("a b c d e f g h i j k l m n o p")
			one, all := inbox.Each(w.in, dataAsID, w.applyOne), inbox.Batch(w.in, dataAsID, w.applyAll)
			var racers sync.WaitGroup
			errs := make([]error, 6)
			for racer := range errs {
				racers.Go(func() {
					batch := messages(ids...)
					rand.New(rand.NewPCG(1, uint64(racer))).Shuffle(len(batch), func(i, j int) { batch[i], batch[j] = batch[j], batch[i] })
					errs[racer] = errors.Join(one(w.t.Context(), batch[0]), all(w.t.Context(), batch))
				})
			}
			racers.Wait()
			check(w.t, errors.Join(errs...))
			equal(w.t, "effects", w.effects(), strings.Join(ids, " "))
		},

		"a batch says which ids are new": func(w *world[Tx]) {
			w.claimAll(w.in, "b")
			equal(w.t, "new", w.claimAll(w.in, "c", "b", "a", "c"), []bool{true, false, true, false})
			equal(w.t, "new of none", w.claimAll(w.in), nil)
		},

		"a skipped repeat is counted and reported": func(w *world[Tx]) {
			var heard []inbox.Repeat
			in := must(inbox.New(w.inboxDB, inbox.Config{Group: "g", OnRepeat: func(r inbox.Repeat) { heard = append(heard, r) }}))
			a := message{Data: "a", Topic: "orders", Partition: 2, Offset: 7}
			for range 2 {
				check(w.t, inbox.Each(in, dataAsID, w.applyOne)(w.t.Context(), a))
			}
			check(w.t, inbox.Batch(in, dataAsID, w.applyAll)(w.t.Context(), []message{{Data: "b"}, a}))
			w.claimAll(in, "b", "c")
			repeat := inbox.Repeat{ID: "a", Topic: "orders", Partition: 2, Offset: 7}
			equal(w.t, "events", heard, []inbox.Repeat{repeat, repeat, {ID: "b"}})
			equal(w.t, "count", in.Repeats(), 3)
		},

		"an empty BatchError commits, unless more is said beside it": func(w *world[Tx]) {
			for name, result := range map[string]error{
				"bare": keepup.BatchError{0: nil}, "wrapped": fmt.Errorf("ship: %w", keepup.BatchError{}),
				"joined": errors.Join(keepup.BatchError{}, errHandler), "marked": keepup.Unavailable(keepup.BatchError{}, 0),
			} {
				err := inbox.Batch(w.in, dataAsID, func(ctx context.Context, tx Tx, batch []message) error {
					check(w.t, w.applyAll(ctx, tx, batch))
					return result
				})(w.t.Context(), messages(name))
				equal(w.t, name+" succeeded", err == nil, name == "bare" || name == "wrapped")
			}
			equal(w.t, "effects", w.effects(), "bare wrapped")
		},

		"any bytes make an id": func(w *world[Tx]) {
			ids := []string{"'); DROP TABLE effects; --", `"\u0041`, "A", "a", "a ", "1", "1.0", "null", "\x00", "a\x00b", "\xff", "\xfe",
				"é", "e\u0301", "\u2028<&>😀", "{now} $1", strings.Repeat("x", 9000), strings.Repeat("x", 9001)}
			for i, isNew := range w.claimAll(w.in, ids...) {
				equal(w.t, fmt.Sprintf("%.20q is new", ids[i]), isNew, true)
				w.commit(func(tx Tx) error {
					return differs(fmt.Sprintf("%.20q is new again", ids[i]), must(w.in.Claim(w.t.Context(), tx, ids[i])), false)
				})
			}
			err := inbox.Each(w.in, dataAsID, w.applyOne)(w.t.Context(), message{})
			says(w.t, err, "id is empty")
		},

		"only the group's old ids are pruned": func(w *world[Tx]) {
			const day = 24 * time.Hour
			ids := []string{"young"}
			for i := range 1200 {
				ids = append(ids, fmt.Sprint(i))
			}
			w.claimAll(w.in, ids...)
			w.claimAll(must(inbox.New(w.inboxDB, inbox.Config{Group: "billing"})), "7")
			w.exec("UPDATE keepup_inbox SET claimed_at = {after $1}", (-61 * day).Milliseconds())
			w.exec("UPDATE keepup_inbox SET claimed_at = {after $1} WHERE id = 'young'", (-59 * day).Milliseconds())
			equal(w.t, "pruned", must(w.in.Prune(w.t.Context())), 1200)
			equal(w.t, "left", w.column("SELECT consumer_group || ' ' || id FROM keepup_inbox ORDER BY 1"), []string{"billing 7", "shipping young"})
		},
	}
}
