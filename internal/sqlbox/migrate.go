package sqlbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
)

// Schema is the tables of the inbox or of the outbox.
type Schema struct {
	Name string
	// Files holds schema/DIALECT/NNN_*.sql. File N leads from version N-1 to N, and records that in keepup_versions.
	Files fs.FS
}

// ErrSchema is wrapped by the errors that say the tables are missing or of another version.
var ErrSchema = errors.New("wrong schema")

func (s Schema) steps(d *Dialect) []string {
	files, _ := fs.Glob(s.Files, path.Join("schema", d.Name, "*.sql")) // the pattern is well formed
	return files
}

func (s Schema) version(ctx context.Context, d *Dialect, conn Conn) (version int, err error) {
	err = conn.Query(ctx, Into(&version), d.SQL("SELECT version FROM keepup_versions WHERE name = $1"), s.Name)
	if isMissingTable(err) {
		return 0, nil
	}
	if known := len(s.steps(d)); err == nil && version > known {
		err = fmt.Errorf("%w: the tables are version %d and this build knows only %d: upgrade Keepup", ErrSchema, version, known)
	}
	return version, err
}

// Check returns nil if the tables are the version that this build uses.
func (s Schema) Check(ctx context.Context, d *Dialect, conn Conn) error {
	version, err := s.version(ctx, d, conn)
	if err == nil && version < len(s.steps(d)) {
		return fmt.Errorf("%w: the tables are missing or old: %s", ErrSchema, s.advice())
	}
	return err
}

// Explain adds the fix to an error that comes from a missing table.
func (s Schema) Explain(err error) error {
	if isMissingTable(err) {
		return fmt.Errorf("%w: %s", err, s.advice())
	}
	return err
}

func (s Schema) advice() string {
	return "call Migrate, or apply " + s.Name + ".Schema with your migration tool"
}

// Migrate applies the steps that the database lacks, all or none. Replicas may call it at once.
func Migrate[Tx any](ctx context.Context, d *Driver[Tx], s Schema) error {
	// Tables that are up to date need no right to create any.
	steps := s.steps(d.Dialect)
	if version, err := s.version(ctx, d.Dialect, d.Pool); err != nil || version == len(steps) {
		return err
	}
	if _, err := d.Pool.Exec(ctx, d.Dialect.createVersions); err != nil {
		return err
	}
	return d.Transact(ctx, func(tx Tx) error {
		conn := d.In(tx)
		if _, err := conn.Exec(ctx, d.Dialect.lockVersions); err != nil {
			return err
		}
		version, err := s.version(ctx, d.Dialect, conn)
		if err != nil {
			return err
		}
		for _, file := range steps[max(version, 0):] {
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
