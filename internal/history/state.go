package history

import "context"

// SaveState stores a value that never expires, in place of any with its key. An empty value removes the key.
func (s *Store) SaveState(ctx context.Context, key string, value []byte) error {
	return s.write(ctx, func(t *txn) error {
		if len(value) == 0 {
			return t.exec("DELETE FROM state WHERE key = ?", key)
		}
		return t.exec("INSERT INTO state VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value", key, value)
	})
}

// LoadState returns nil for a key that has no value.
func (s *Store) LoadState(ctx context.Context, key string) (value []byte, err error) {
	err = s.read(ctx, func(t *txn) error { return t.one("SELECT value FROM state WHERE key = ?", []any{key}, &value) })
	return value, err
}
