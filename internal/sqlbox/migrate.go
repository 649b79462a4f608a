package sqlbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"time"
)

// Schema is the tables of the inbox or of the outbox.
type Schema struct {
	Name string
	// Files holds schema/DIALECT/NNN_*.sql. Each file records itself in keepup_versions, in one of two rows.
	// A build refuses tables whose row Name is above its own count of files. So a file that
	// older builds can run beside leaves that row alone, and sets the row Name+"-files".
	Files fs.FS
}

// ErrSchema is wrapped by the errors that say the tables are missing or of another version.
var ErrSchema = errors.New("wrong schema")

func (s Schema) steps(d *Dialect) []string {
	files, _ := fs.Glob(s.Files, path.Join("schema", d.Name, "*.sql")) // the pattern is well formed
	return files
}

const readVersions = `SELECT coalesce(max(version), 0), coalesce(max(CASE WHEN name = $1 THEN version END), 0)
	FROM keepup_versions WHERE name IN ($1, $2)`

// version returns the number of files that have been applied, which may include some that this build does not know.
func (s Schema) version(ctx context.Context, d *Dialect, conn Conn) (applied int, err error) {
	var required int
	err = conn.Query(ctx, Into(&applied, &required), d.SQL(readVersions), s.Name, s.Name+"-files")
	if isMissingTable(err) {
		return 0, nil
	}
	if known := len(s.steps(d)); err == nil && required > known {
		err = fmt.Errorf("%w: the tables are version %d and this build knows only %d: upgrade Keepup", ErrSchema, required, known)
	}
	return applied, err
}

// Check returns nil if this build can use the tables.
func (s Schema) Check(ctx context.Context, d *Dialect, conn Conn) error {
	version, err := s.version(ctx, d, conn)
	if err == nil && version < len(s.steps(d)) {
		return fmt.Errorf("%w: the tables are missing or old: %s", ErrSchema, s.advice())
	}
	return err
}

// Explain adds the fix to an error that comes from a missing table or column.
func (s Schema) Explain(err error) error {
	if isMissingTable(err) || isMissingColumn(err) {
		return fmt.Errorf("%w: %s", err, s.advice())
	}
	return err
}

func (s Schema) advice() string {
	return "call Migrate, or apply " + s.Name + ".Schema with your migration tool"
}

// Migrate applies the steps that the database lacks, all or none. Replicas may call it at once.
func Migrate[Tx any](ctx context.Context, d *Driver[Tx], s Schema, logger *slog.Logger) error {
	// Tables that are up to date need no right to create any.
	steps := s.steps(d.Dialect)
	if version, err := s.version(ctx, d.Dialect, d.Pool); err != nil || version >= len(steps) {
		return err
	}
	if _, err := d.Pool.Exec(ctx, d.Dialect.createVersions); err != nil {
		return err
	}
	var waits lockWaits
	for wait := briefLockWait; ; {
		err := applySteps(ctx, d, s, wait)
		if sqlState(err) != lockNotAvailable && !LostRace(err) {
			return err
		}
		logger.Warn("a long transaction or a backup is using the tables, so their migration waits", "tables", s.Name)
		if !Sleep(ctx, 2*time.Second) {
			return fmt.Errorf("a long transaction or a backup is using the tables: %w", err)
		}
		holders, err := s.lockHolders(ctx, d.Dialect, d.Pool)
		if err != nil {
			return fmt.Errorf("see which transactions are using the tables: %w", err)
		}
		wait = waits.next(holders)
	}
}

const lockNotAvailable = "55P03"

func applySteps[Tx any](ctx context.Context, d *Driver[Tx], s Schema, lockWait time.Duration) error {
	steps := s.steps(d.Dialect)
	return d.Transact(ctx, func(tx Tx) error {
		conn := d.In(tx)
		if _, err := conn.Exec(ctx, d.Dialect.lockVersions); err != nil {
			return err
		}
		version, err := s.version(ctx, d.Dialect, conn)
		if err != nil {
			return err
		}
		if d.Dialect.limitLockWait != "" {
			if _, err := conn.Exec(ctx, fmt.Sprintf(d.Dialect.limitLockWait, lockWait.Milliseconds())); err != nil {
				return err
			}
		}
		for _, file := range steps[min(max(version, 0), len(steps)):] {
			script, err := fs.ReadFile(s.Files, file)
			if err == nil {
				_, err = conn.Exec(ctx, string(script))
			}
			if err != nil {
				return fmt.Errorf("%s: %w", file, err)
			}
		}
		return nil
	})
}
