//go:build unix

package chaos_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"testing"

	"github.com/keepup-kafka/keepup/internal/chaos"
)

// With this variable set to a memberSpec, the test binary is one consumer process.
const memberVariable = "KEEPUP_CHAOS_MEMBER"

// program is what a member process runs.
type program string

const (
	classicMember  program = "classic"
	kip848Member   program = "consumer"
	rangeMember    program = "range"
	javaMember     program = "java"
	ignoresOrder   program = "ignores-order"
	commitsTooSoon program = "commits-too-soon"

	classicTransform program = "classic-transform"
	kip848Transform  program = "consumer-transform"
	plainTransform   program = "transform-without-transactions"
)

type memberSpec struct {
	Program                       program
	Number                        int
	Brokers                       []string
	Group, Topic, DeadLetterTopic string
	OutputTopic                   string
	LedgerPath                    string
	OutagePath                    string // the downstream is out while this file exists
}

func (p program) usesKIP848() bool { return p == kip848Member || p == kip848Transform }

func clientID(number int) string { return fmt.Sprint("member-", number) }

func TestMain(m *testing.M) {
	spec, isMember := os.LookupEnv(memberVariable)
	if !isMember {
		os.Exit(m.Run())
	}
	exitOn(runMember(spec))
}

func runMember(encoded string) error {
	var spec memberSpec
	if err := json.Unmarshal([]byte(encoded), &spec); err != nil {
		return err
	}
	ledger, err := chaos.OpenLedger(spec.LedgerPath)
	if err != nil {
		return err
	}
	defer ledger.Close()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	h := handler{spec, ledger}
	if spec.Program == commitsTooSoon {
		return commitThenWork(ctx, spec, h)
	}
	return runLibrary(ctx, spec, h)
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
