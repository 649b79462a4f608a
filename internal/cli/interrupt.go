package cli

import "context"

// interruptible stops waiting for read when ctx ends. Reading a file cannot be cancelled, and a pipe, a hung mount
// or a costly key store can make it last for ever. read is left running, so the process must be about to exit.
func interruptible[T any](ctx context.Context, read func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := read()
		done <- outcome{value, err}
	}()
	select {
	case result := <-done:
		return result.value, result.err
	case <-ctx.Done():
		var nothing T
		return nothing, ctx.Err()
	}
}
