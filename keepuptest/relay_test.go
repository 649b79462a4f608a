package keepuptest_test

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/keepuptest"
	"github.com/keepup-kafka/keepup/outbox"
)

func openOutbox(t testing.TB) *outbox.Outbox[*sql.Tx] {
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "test.db")+"?_pragma=busy_timeout(60000)&_pragma=journal_mode(wal)&_pragma=synchronous(off)")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	box, err := outbox.New(outbox.SQLite(db), outbox.Config{})
	if err == nil {
		err = box.Migrate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return box
}

func TestWaitFollowsRecordsThroughTheOutbox(t *testing.T) {
	t.Parallel()
	box := openOutbox(t)
	orders, paid, shipped := testbed.Name("orders"), testbed.Name("paid"), testbed.Name("shipped")
	kit := keepuptest.Start(t, keepuptest.Config{
		Brokers: testbed.Kafka(t).Brokers, Topics: []string{shipped}, Timeout: testbed.Patience,
		Consumer: routes(keepup.Route{Topic: orders, Handler: box.HandOffHandler(paid)}, keepup.Route{Topic: paid, Handler: box.HandOffHandler(shipped)}),
	})
	keepuptest.Relay(kit, box, outbox.RelayConfig{PollInterval: 200 * time.Millisecond})
	kit.Produce(keepuptest.Record{Topic: orders, Key: "7", Value: "kettle"})
	kit.Wait()
	expect(t, kit.Records(shipped), []keepuptest.Record{{Topic: shipped, Key: "7", Value: "kettle"}})
}

func TestWaitNamesARowThatIsSetAside(t *testing.T) {
	t.Parallel()
	const want = `an outbox row for "missing" is set aside: UNKNOWN_TOPIC`
	var got string
	// On a busy machine a short time-out can end an earlier step.
	for timeout := 500 * time.Millisecond; timeout < time.Minute && !strings.Contains(got, want); timeout *= 2 {
		got = failureOf(t, func(t testing.TB) {
			box := openOutbox(t)
			kit := keepuptest.Start(t, keepuptest.Config{Consumer: routes(keepup.Route{Topic: "orders", Handler: box.HandOffHandler("missing")}), Timeout: timeout})
			keepuptest.Relay(kit, box, outbox.RelayConfig{})
			kit.Produce(keepuptest.Record{Topic: "orders"})
			kit.Wait()
		})
	}
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
