package effects_test

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// With this variable set, the test binary is one of the proof's processes.
const roleVariable = "KEEPUP_PROOF_ROLE"

func TestMain(m *testing.M) {
	if spec, isChild := os.LookupEnv(roleVariable); isChild {
		fmt.Fprintln(os.Stderr, "ended:", playRole(spec))
		os.Exit(1)
	}
	code := testbed.Run(m)
	if shared.postgres != nil {
		shared.postgres.Close()
	}
	os.Exit(code)
}

var shared struct {
	once     sync.Once
	postgres *testbed.Postgres
	url      string
	err      error
}

// sharedPostgres returns a server that no test breaks, and a database on it.
func sharedPostgres(t *testing.T) (*testbed.Postgres, string) {
	t.Helper()
	testbed.NeedApache(t, "it needs PostgreSQL")
	shared.once.Do(func() {
		if shared.postgres, shared.err = testbed.StartPostgres(context.Background(), "fsync=off", "max_connections=300"); shared.err == nil {
			shared.url = shared.postgres.Database(t)
		}
	})
	if shared.url == "" {
		t.Fatal("PostgreSQL did not start: ", shared.err)
	}
	return shared.postgres, shared.url
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must is for setting up. A panic names the line.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func differs[T any](what string, got, want T) error {
	if diff := cmp.Diff(want, got); diff != "" {
		return fmt.Errorf("%s (-want +got):\n%s", what, diff)
	}
	return nil
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	check(t, differs(what, got, want))
}

// background runs work until the test ends or stop is called, and fails the test if it returns an error.
func background(t *testing.T, work func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	var running sync.WaitGroup
	running.Go(func() {
		if err := work(ctx); err != nil {
			t.Error(err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}
