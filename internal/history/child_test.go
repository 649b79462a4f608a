package history

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

const (
	childRole   = "KEEPUP_TEST_HISTORY_CHILD"
	childGroups = 40
	childEvery  = 10 * time.Minute // so that folding and rolling up soon have work
)

// children are what this test binary can be instead of a test. Each gets a data directory.
var children = map[string]func(dir string){"writer": writeUntilKilled}

func runChild() {
	if child := children[os.Getenv(childRole)]; child != nil {
		child(os.Args[1])
		os.Exit(0)
	}
}

func startChild(t *testing.T, role, dir string) *testbed.Process {
	cmd := exec.Command(must(os.Executable()), dir)
	cmd.Env = append(os.Environ(), childRole+"="+role)
	child := must(testbed.StartProcess(cmd, filepath.Join(t.TempDir(), "output")))
	t.Cleanup(child.Kill)
	return child
}

func childTime(n int) time.Time { return epoch.Add(time.Duration(n) * childEvery) }

func childSweep(s *Store, n int) error {
	return s.Record(background, "main", childTime(n), childEvery, crowd(childGroups+n, childGroups),
		[]diagnose.Event{{Group: "g0", Kind: diagnose.Rebalanced, Time: childTime(n)}})
}

// storedSweeps checks that the sweeps run from 0 with none missing or partial, and counts them.
func storedSweeps(t *testing.T, s *Store) int {
	t.Helper()
	equal(t, "integrity", ask[string](s, "PRAGMA integrity_check"), "ok")
	count := ask[int](s, "SELECT count(*) FROM events")
	want := make([]string, count)
	for n := range want {
		want[n] = strconv.Itoa(childGroups + n)
	}
	for g := range childGroups {
		equal(t, "lags", lags(series(s, fmt.Sprint("g", g), epoch, childTime(count), MaxPoints)), strings.Join(append(want, "-"), " "))
	}
	return count
}

// writeUntilKilled goes on from the last sweep, and prints the number of each that is acknowledged.
func writeUntilKilled(dir string) {
	s := must(Open(dir, Options{Retention: 1000 * day}))
	for n := ask[int](s, "SELECT count(*) FROM events"); n < MaxPoints/2; n++ {
		must(0, childSweep(s, n))
		must(0, s.SaveState(background, "last", []byte(strconv.Itoa(n))))
		fmt.Println(n)
		must(0, s.Maintain(background, childTime(n).Add(day)))
	}
	time.Sleep(time.Hour)
}

func TestWhatWasAcknowledgedSurvivesAKill(t *testing.T) {
	dir := t.TempDir()
	for round := range 6 {
		child := startChild(t, "writer", dir)
		testbed.Eventually(t, func() error {
			if output := child.Output(); strings.Count(output, "\n") < 2+round {
				return fmt.Errorf("the child has printed only %q", output)
			}
			return nil
		})
		refusal(t, dir, ErrLocked, "stop it")
		child.Kill()
		lines := strings.Fields(child.Output())
		acknowledged, err := strconv.Atoi(lines[len(lines)-1])
		if err != nil {
			t.Fatalf("the child failed: %s", child.Output())
		}

		s := openStore(t, dir)
		sweeps, state := storedSweeps(t, s), must(strconv.Atoi(string(must(s.LoadState(background, "last")))))
		if sweeps <= acknowledged || state < acknowledged {
			t.Fatalf("sweep %d was acknowledged, but there are %d, and the state is %d", acknowledged, sweeps, state)
		}
		check(t, s.Close())
	}
}
