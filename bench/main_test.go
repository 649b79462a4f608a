//go:build linux

package bench

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// roleVariable makes the test binary play one part in a benchmark, as a process of its own.
const roleVariable = "KEEPUP_BENCH_ROLE"

var roles = map[string]func(args []string) error{"meter": meter, "consumer": playConsumer}

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		if err := roles[role](os.Args[1:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	testbed.Main(m)
}

func roleCommand(tb testing.TB, role string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(tb.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	return cmd
}

// meter runs a command and prints its wall time and peak memory last on stderr.
// A child's peak starts from its parent's size, so the large benchmark process cannot be the parent.
func meter(args []string) error {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	started := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "\n%f %d", time.Since(started).Seconds(), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	return nil
}

type metered struct {
	stdout             []byte
	seconds, megabytes float64
}

func runMetered(tb testing.TB, args ...string) metered {
	tb.Helper()
	cmd := roleCommand(tb, "meter", args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		tb.Fatalf("%s: %v\n%s", args[0], err, &stderr)
	}
	result := metered{stdout: stdout}
	var kibibytes float64 // Linux's unit
	if _, err := fmt.Sscan(string(stderr.Bytes()[bytes.LastIndexByte(stderr.Bytes(), '\n'):]), &result.seconds, &kibibytes); err != nil {
		tb.Fatal(err)
	}
	result.megabytes = kibibytes * 1024 / 1e6
	return result
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }
