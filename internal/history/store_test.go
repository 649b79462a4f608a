package history

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

func TestStateOutlivesTheStoreInAnOddDirectory(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has neither these names nor these modes")
	}
	dir := filepath.Join(t.TempDir(), "my data?mode=memory&x#%41 é'\"", "keepup")
	s := openStore(t, dir)
	for _, pair := range [][2]string{{"a", "old"}, {"a", "\x00new\xff"}, {"b", "gone"}, {"b", ""}} {
		check(t, s.SaveState(background, pair[0], []byte(pair[1])))
	}
	modes := map[string]os.FileMode{".": must(os.Stat(dir)).Mode().Perm()}
	for _, file := range must(os.ReadDir(dir)) {
		modes[file.Name()] = must(file.Info()).Mode()
	}
	equal(t, "modes", modes, map[string]os.FileMode{
		".": 0o700, "history.db": 0o600, "history.db-wal": 0o600, "history.db-shm": 0o600, "history.lock": 0o600,
	})
	check(t, s.Close())
	equal(t, "files after closing", len(must(os.ReadDir(dir))), 2)

	s = openStore(t, dir)
	equal(t, "a", string(must(s.LoadState(background, "a"))), "\x00new\xff")
	equal(t, "b", must(s.LoadState(background, "b")), nil)
}

func refusal(t *testing.T, dir string, want error, advice string) {
	t.Helper()
	_, err := Open(dir, Options{})
	if !errors.Is(err, want) || !strings.Contains(err.Error(), dir) || !strings.Contains(err.Error(), advice) {
		t.Fatalf("got %v, want %v with the directory and %q", err, want, advice)
	}
}

func TestASecondStoreIsRefused(t *testing.T) {
	dir := t.TempDir()
	first := openStore(t, dir)
	refusal(t, dir, ErrLocked, "--data-dir")
	refusal(t, dir, ErrLocked, "--data-dir") // the refusal did not drop the lock
	record(t, first, epoch, report("g", 1))
}

func TestFilesThatAreNotOursAreLeftUntouched(t *testing.T) {
	edit := func(statement string) func(string) {
		return func(path string) {
			db := must(sql.Open("sqlite", path))
			defer db.Close()
			must(db.Exec(statement))
		}
	}
	for name, c := range map[string]struct {
		spoil  func(path string)
		want   error
		advice string
	}{
		"newer":             {edit("PRAGMA user_version = 999"), ErrNewer, "upgrade"},
		"another program's": {edit("PRAGMA application_id = 0; PRAGMA user_version = 0"), ErrCorrupt, "move history.db*"},
		"text":              {func(path string) { must(0, os.WriteFile(path, []byte("some notes\n"), 0o600)) }, ErrCorrupt, "move history.db*"},
		"cut short":         {func(path string) { must(0, os.Truncate(path, 6000)) }, ErrCorrupt, "move history.db*"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			s := openStore(t, dir)
			record(t, s, epoch, report("g", 1))
			check(t, s.Close())
			c.spoil(s.path)
			before := must(os.ReadFile(s.path))
			refusal(t, dir, c.want, c.advice)
			refusal(t, dir, c.want, c.advice)
			equal(t, "unchanged", slices.Equal(must(os.ReadFile(s.path)), before), true)
		})
	}
}

func TestAMigrationIsAllOrNothing(t *testing.T) {
	s := openStore(t, t.TempDir())
	add := func(t *txn) error { return t.exec("ALTER TABLE state ADD COLUMN note TEXT") }
	failure := errors.New("no")
	err := migrate(s.writer, append(slices.Clone(migrations), add, func(*txn) error { return failure }))
	equal(t, "failed", errors.Is(err, failure), true)
	equal(t, "version after the failure", ask[int](s, "PRAGMA user_version"), len(migrations))

	check(t, migrate(s.writer, append(slices.Clone(migrations), add)))
	equal(t, "version", ask[int](s, "PRAGMA user_version"), len(migrations)+1)
	equal(t, "notes", ask[int](s, "SELECT count(note) FROM state"), 0)
}

func TestReadsAndWritesDoNotWaitForEachOther(t *testing.T) {
	s := openStore(t, t.TempDir())
	record(t, s, tick(0), report("g", 1))
	check(t, s.read(background, func(reading *txn) error {
		must(reading.groupID("main", "g"))
		record(t, s, tick(1), report("g", 2))
		return s.Maintain(background, epoch.Add(day/2))
	}))
	check(t, s.write(background, func(writing *txn) error {
		check(t, writing.exec("DELETE FROM chunks"))
		equal(t, "lags", lags(series(s, "g", tick(0), tick(1), 0)), "1 2")
		return nil
	}))
}

func TestACancelledWriteChangesNothing(t *testing.T) {
	s := openStore(t, t.TempDir())
	ctx, cancel := context.WithCancel(background)
	err := s.write(ctx, func(t *txn) error {
		defer cancel()
		return t.exec("INSERT INTO state VALUES ('a', x'01')")
	})
	equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	equal(t, "maintenance cancelled", errors.Is(s.Maintain(ctx, epoch), context.Canceled), true)
	record(t, s, epoch, report("g", 1))
	equal(t, "state", must(s.LoadState(background, "a")), nil)
}

func TestAFullDatabaseLosesNothingAndRecovers(t *testing.T) {
	s := openStore(t, t.TempDir())
	record(t, s, tick(0), crowd(1, 200)...)
	must(s.writer.Exec("PRAGMA max_page_count = 1")) // it stops at the present size
	for _, err := range []error{
		s.Record(background, "main", tick(1), every, crowd(2, 300), []diagnose.Event{{Group: "g0", Time: tick(1)}}),
		s.SaveState(background, "big", make([]byte, 1<<16)),
		s.Maintain(background, epoch.Add(day/2)),
	} {
		if err == nil || !strings.Contains(err.Error(), "free some space") {
			t.Fatalf("got %v, want a full disk", err)
		}
	}
	equal(t, "while full", lags(series(s, "g0", tick(0), tick(2), 0)), "1 - -")

	must(s.writer.Exec("PRAGMA max_page_count = 1000000"))
	record(t, s, tick(2), crowd(3, 300)...)
	check(t, s.Maintain(background, epoch.Add(day/2)))
	equal(t, "an old group", lags(series(s, "g0", tick(0), tick(2), 0)), "1 - 3")
	equal(t, "a new group", lags(series(s, "g299", tick(0), tick(2), 0)), "- - 299")
	equal(t, "events of the failed sweep", must(s.Events(background, Filter{})).Events, []Event{})
}

func TestABackupOfARunningStoreOpens(t *testing.T) {
	s, restored := openStore(t, t.TempDir()), t.TempDir()
	record(t, s, tick(0), report("g", 1))
	db := must(sql.Open("sqlite", s.path))
	defer db.Close()
	must(db.Exec("VACUUM INTO ?", filepath.Join(restored, databaseFile)))

	s = openStore(t, restored)
	record(t, s, tick(1), report("g", 2))
	equal(t, "lags", lags(series(s, "g", tick(0), tick(1), 0)), "1 2")
	equal(t, "journal", ask[string](s, "PRAGMA journal_mode"), "wal")
}

func TestAFileThatWasRemovedIsReported(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be removed")
	}
	dir := t.TempDir()
	s := openStore(t, dir)
	check(t, s.Maintain(background, epoch))
	check(t, os.Remove(filepath.Join(dir, databaseFile)))
	if err := s.Maintain(background, epoch); err == nil || !strings.Contains(err.Error(), "restart the monitor") {
		t.Fatalf("got %v", err)
	}
}

func TestASweepDoesNotPayForGroupsThatAreGone(t *testing.T) {
	s := openStore(t, t.TempDir())
	work := func() float64 {
		return testing.AllocsPerRun(3, func() {
			record(t, s, epoch, report("g", 1))
			must(s.Sparklines(background, SparklineQuery{Cluster: "main", From: epoch, To: epoch}))
		})
	}
	before := work()
	must(s.writer.Exec(`WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
		INSERT INTO groups (cluster, name) SELECT 'main', 'console-' || i FROM n`))
	if after := work(); after > before+2500 {
		t.Errorf("%v allocations became %v", before, after)
	}
}
