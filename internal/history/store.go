// Package history keeps what the monitor has seen in SQLite: lag and rates, findings, events, alerts and state.
// docs/history.md describes the format.
//
// The JSON names in this package are a public contract: add, never rename.
package history

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// DefaultRetention is how long history is kept unless Options say otherwise.
const DefaultRetention = 30 * 24 * time.Hour

// MaxReaders is how many queries run at once. Writes have a connection of their own.
const MaxReaders = 6

const (
	databaseFile = "history.db"
	lockFile     = "history.lock"

	sharedSettings = "_busy_timeout=2000&_pragma=temp_store(memory)"
	readerSettings = sharedSettings + "&mode=ro"
	writerSettings = sharedSettings + "&mode=rw&_txlock=immediate&_synchronous=full" +
		"&_pragma=cache_size(-8192)&_pragma=journal_size_limit(16777216)"
)

// These need a person. Any other error, such as a full disk, may pass, and the call can be made again.
var (
	ErrLocked  = errors.New("in use by another monitor")
	ErrNewer   = errors.New("written by a newer version of Keepup")
	ErrCorrupt = errors.New("damaged, or not a Keepup history")
)

// Options tune a store.
type Options struct {
	// Retention is how long anything but state is kept. The default is DefaultRetention.
	Retention time.Duration
}

// Store is the history in one data directory. It is safe for concurrent use.
// A write is on disk when it returns, and one that fails changes nothing. Reads do not block writes.
type Store struct {
	path      string
	retention time.Duration
	lock      *sql.DB
	writer    *sql.DB // one connection, so that writes queue here and not in SQLite's busy loop
	readers   *sql.DB
}

// Open opens the history in dir, creating both if need be.
func Open(dir string, options Options) (*Store, error) {
	if options.Retention < 0 {
		return nil, fmt.Errorf("history: the retention is %s, and must be positive", options.Retention)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("history: %w", err)
	}
	s := &Store{path: filepath.Join(dir, databaseFile), retention: cmp.Or(options.Retention, DefaultRetention)}
	if err := s.open(dir); err != nil {
		_ = s.Close() // the first error says more
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *Store) open(dir string) (err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// SQLite's own lock on a second file works on every system, and dies with the process.
	if s.lock, err = connect(filepath.Join(dir, lockFile), "_journal_mode=memory", 1); err != nil {
		return err
	}
	if _, err := s.lock.Exec("BEGIN EXCLUSIVE"); resultCode(err)&0xff == sqlite3.SQLITE_BUSY {
		return fmt.Errorf("%w: stop it, or give this one its own --data-dir", ErrLocked)
	} else if err != nil {
		return fmt.Errorf("%s: %s", lockFile, err.Error()) // not wrapped, as advice on a damaged database would mislead
	}
	if s.readers, err = connect(s.path, readerSettings, MaxReaders); err != nil {
		return err
	}
	// A reader looks first, as it cannot change a file that is refused. Only a writer can undo a half-made one.
	if _, err := formatVersion(s.readers); err != nil && resultCode(err) != sqlite3.SQLITE_READONLY_ROLLBACK {
		return err
	}
	if s.writer, err = connect(s.path, writerSettings, 1); err != nil {
		return err
	}
	return migrate(s.writer, migrations)
}

// connect creates the file itself, since SQLite would let others read it. The journals inherit its mode.
func connect(path, settings string, connections int) (*sql.DB, error) {
	// O_EXCL, because closing a file that exists would drop this process's locks on it.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+"?"+settings)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db, nil
}

// Close releases the directory.
func (s *Store) Close() error {
	var err error
	for _, db := range []*sql.DB{s.readers, s.writer, s.lock} { // the writer after the readers, to empty the log
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	return s.explain(err)
}

// explain names the file, and says what to do.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	switch resultCode(err) & 0xff {
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		err = corrupt(err)
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR:
		err = fmt.Errorf("%w: check the disk, and free some space or shorten the retention", err)
	case sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY:
		err = fmt.Errorf("%w: check that this user may write to the file and its directory", err)
	}
	return fmt.Errorf("history %s: %w", s.path, err)
}

func corrupt(cause error) error {
	return fmt.Errorf("%w (%w): with the monitor stopped, restore a backup, or move %s* away to start afresh",
		ErrCorrupt, cause, databaseFile)
}

func resultCode(err error) int {
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		return cause.Code()
	}
	return sqlite3.SQLITE_OK
}

func (s *Store) write(ctx context.Context, work func(*txn) error) error {
	return s.explain(transact(ctx, s.writer, work))
}

func (s *Store) read(ctx context.Context, work func(*txn) error) error {
	return s.explain(transact(ctx, s.readers, work))
}
