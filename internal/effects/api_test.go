package effects_test

import (
	"database/sql"
	"fmt"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/inbox/inboxpgx"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/outbox"
)

func TestImportsBringNoDriverThatWasNotChosen(t *testing.T) {
	const always = "keepup-kafka/keepup twmb/franz-go klauspost/compress pierrec/lz4 google/uuid golang.org/x/"
	for packages, allowed := range map[string]string{
		"../../inbox ../../outbox":                    always,
		"../../inbox/inboxpgx ../../outbox/outboxpgx": always + " jackc/",
	} {
		list := exec.Command("go", append([]string{"list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}"}, strings.Fields(packages)...)...)
		for path := range strings.FieldsSeq(string(must(list.Output()))) {
			known := false
			for part := range strings.FieldsSeq(allowed) {
				known = known || strings.Contains(path, part)
			}
			if !known || strings.Contains(path, "kfake") {
				t.Errorf("%s import %s", packages, path)
			}
		}
	}
}

func TestOnlyATransactionCompiles(t *testing.T) {
	std, native := new(inbox.Inbox[*sql.Tx]), new(inbox.Inbox[pgx.Tx])
	for _, method := range []any{std.Claim, std.ClaimAll, native.Claim, native.ClaimAll, new(outbox.Outbox[*sql.Tx]).Add, new(outbox.Outbox[pgx.Tx]).Add} {
		for _, other := range []any{(*sql.DB)(nil), (*sql.Conn)(nil), (*pgx.Conn)(nil), (*pgxpool.Pool)(nil), (*pgxpool.Conn)(nil)} {
			if reflect.TypeOf(other).AssignableTo(reflect.TypeOf(method).In(1)) {
				t.Errorf("%T takes a %T", method, other)
			}
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func says(t *testing.T, err error, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestBadConfigIsRefusedByName(t *testing.T) {
	db, brokers := new(sql.DB), testbed.Fake(t).Brokers
	box := must(outbox.New(outbox.SQLite(db), outbox.Config{}))
	withClient := func(option kgo.Opt) error {
		return errorOf(outbox.NewRelay(box, outbox.RelayConfig{Brokers: brokers, Client: []kgo.Opt{option}}))
	}
	for want, err := range map[string]error{
		"Group is empty":             errorOf(inbox.New(inbox.SQLite(db), inbox.Config{})),
		"Retention is 30ns":          errorOf(inbox.New(inbox.SQLite(db), inbox.Config{Group: "g", Retention: 30})),
		"Isolation is Snapshot":      errorOf(inbox.New(inbox.SQLite(db), inbox.Config{Group: "g", Isolation: sql.LevelSnapshot})),
		"MaxJobAttempts is -1":       errorOf(inbox.New(inbox.SQLite(db), inbox.Config{Group: "g", MaxJobAttempts: -1})),
		"database is nil":            errorOf(inbox.New(inboxpgx.Pool(nil), inbox.Config{Group: "g"})),
		"MaxRecordBytes is -1":       errorOf(outbox.New(outbox.SQLite(db), outbox.Config{MaxRecordBytes: -1})),
		"Brokers are empty":          errorOf(outbox.NewRelay(box, outbox.RelayConfig{})),
		"Lease is 10ns":              errorOf(outbox.NewRelay(box, outbox.RelayConfig{Brokers: brokers, Lease: 10})),
		"outbox is nil":              errorOf(outbox.NewRelay[*sql.Tx](nil, outbox.RelayConfig{Brokers: brokers})),
		"a zero value":               errorOf(outbox.NewRelay(new(outbox.Outbox[*sql.Tx]), outbox.RelayConfig{Brokers: brokers})),
		"nil option":                 withClient(nil),
		"kgo.DisableIdempotentWrite": withClient(kgo.DisableIdempotentWrite()),
		"kgo.TransactionalID":        withClient(kgo.TransactionalID("t")),
		"kgo.ConsumerGroup":          withClient(kgo.ConsumerGroup("g")),
	} {
		says(t, err, want)
	}
}

func TestRetentionIsCheckedAgainstTheTopics(t *testing.T) {
	t.Parallel()
	kafka := testbed.Kafka(t)
	days := func(setting string, n int64) string { return fmt.Sprint(setting, "=", n*24*time.Hour.Milliseconds()) }
	week, fortnight := kafka.Topic(1, days("retention.ms", 7)), kafka.Topic(1, days("retention.ms", 14))
	slowToRoll := kafka.Topic(1, days("retention.ms", 1), days("segment.ms", 90))
	in := must(inbox.New(inbox.SQLite(new(sql.DB)), inbox.Config{Group: "g"}))
	verdict := func(topic, deadLetters string) error {
		return in.CheckRetention(t.Context(), kafka.Client(), keepup.Route{Topic: topic, DeadLetterTopic: deadLetters})
	}
	check(t, verdict(week, fortnight))
	check(t, in.CheckRetention(t.Context(), kafka.Client(), keepup.Route{Topic: fortnight, OnFailure: keepup.Block}))
	says(t, verdict(fortnight, ""), fortnight+"-dlt")
	says(t, verdict(fortnight, fortnight), "can return for 1512.0")
	says(t, verdict(slowToRoll, week), "can return for 4704.0, counting segment.ms: raise Retention")
	says(t, verdict(week, kafka.Topic(1, "retention.ms=-1")), "for ever")
	says(t, verdict(kafka.Topic(1, "cleanup.policy=compact"), ""), "for ever")
	says(t, verdict("missing", ""), "UNKNOWN_TOPIC")
}
