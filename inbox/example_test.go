package inbox_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"

	_ "modernc.org/sqlite"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/inbox"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func open(ctx context.Context) (*sql.DB, *inbox.Inbox[*sql.Tx]) {
	db, err := sql.Open("sqlite", ":memory:")
	check(err)
	db.SetMaxOpenConns(1) // each connection would have a memory of its own
	in, err := inbox.New(inbox.SQLite(db), inbox.Config{Group: "shipping"})
	check(err)
	check(in.Migrate(ctx))
	return db, in
}

func ExampleEach() {
	ctx := context.Background()
	db, in := open(ctx)
	defer db.Close()
	_, err := db.Exec("CREATE TABLE shipments (item text)")
	check(err)

	// A route takes this as keepup.Each(keepup.JSON, ship).
	ship := inbox.Each(in, inbox.DefaultID, func(ctx context.Context, tx *sql.Tx, m keepup.Message[string]) error {
		if m.Tombstone { // the order was deleted, and m.Data is empty
			return nil
		}
		_, err := tx.ExecContext(ctx, "INSERT INTO shipments VALUES (?)", m.Data)
		return err
	})

	order := keepup.Message[string]{Data: "kettle", Topic: "orders", Origin: keepup.Origin{Offset: 41}}
	check(ship(ctx, order))
	check(ship(ctx, order))
	var shipments int
	check(db.QueryRow("SELECT count(*) FROM shipments").Scan(&shipments))
	fmt.Println(shipments, "shipment")
	// Output: 1 shipment
}

func ExampleInbox_Claim() {
	ctx := context.Background()
	db, in := open(ctx)
	defer db.Close()

	for range 2 {
		tx, err := db.BeginTx(ctx, nil)
		check(err)
		isNew, err := in.Claim(ctx, tx, "payment-17")
		check(err)
		fmt.Println("do the work:", isNew)
		check(tx.Commit())
	}
	// Output:
	// do the work: true
	// do the work: false
}
