package history

import (
	"errors"
	"fmt"
	"syscall"
	"testing"
)

func init() { children["failing disk"] = outliveAFailingDisk }

// outliveAFailingDisk has the kernel refuse its writes, which would harm other tests in the same process.
func outliveAFailingDisk(dir string) {
	var limit syscall.Rlimit
	must(0, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	limitFiles := func(size uint64) {
		must(0, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: limit.Max}))
	}
	for _, size := range []uint64{0, 1000, 5000, 40_000} {
		limitFiles(size)
		_, err := Open(dir, Options{})
		limitFiles(limit.Cur)
		if err == nil || errors.Is(err, ErrCorrupt) || errors.Is(err, ErrLocked) {
			panic(fmt.Sprintf("creating the store in %d bytes: %v", size, err))
		}
	}

	s, n := must(Open(dir, Options{})), 0
	for _, size := range []uint64{300_000, 0, 700_000} {
		limitFiles(size)
		for childSweep(s, n) == nil {
			n++
		}
		again := childSweep(s, n)
		_ = s.Maintain(background, childTime(n)) // it may get part of the way
		readable := series(s, "g0", epoch, epoch, 0)
		limitFiles(limit.Cur)
		if again == nil || errors.Is(again, ErrCorrupt) || readable.LagSeconds[0] == nil {
			panic(fmt.Sprintf("with files of %d bytes: %v, and lags of %s", size, again, lags(readable)))
		}
		must(0, childSweep(s, n))
		must(0, s.Maintain(background, childTime(n)))
		n++
	}
	fmt.Print(n)
}

func TestAFailingDiskLosesNothingAndRecovers(t *testing.T) {
	dir := t.TempDir()
	child := startChild(t, "failing disk", dir)
	if child.ExitCode() != 0 {
		t.Fatal(child.Output())
	}
	equal(t, "sweeps", fmt.Sprint(storedSweeps(t, openStore(t, dir))), child.Output())
}
