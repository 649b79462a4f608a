//go:build linux

package faults_test

import (
	"context"
	"flag"
	"os"
	"testing"

	"github.com/keepup-kafka/keepup/internal/cli"
)

var long = flag.Bool("long", false, "run every fault, and the soak")

// asKeepup makes the test binary the keepup command, which saves linking another.
const asKeepup = "KEEPUP_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asKeepup) != "" {
		os.Exit(cli.Run(context.Background(), os.Args[1:], cli.Environment{Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv}))
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
