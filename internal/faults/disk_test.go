//go:build linux

package faults_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"unsafe"
)

const diskBytes = 32 << 20

// disk holds the monitor's data. It is a small tmpfs where mounting is allowed.
// Elsewhere a limit on the size of the monitor's files stands in for a full one.
type disk struct {
	t       *testing.T
	dir     string
	mounted bool
}

func newDisk(t *testing.T) *disk {
	d := &disk{t: t, dir: t.TempDir()}
	if err := syscall.Mount("tmpfs", d.dir, "tmpfs", 0, fmt.Sprint("size=", diskBytes)); err != nil {
		t.Logf("the disk is filled by a file size limit, as no tmpfs can be mounted: %v", err)
		return d
	}
	t.Log("the disk is a tmpfs")
	d.mounted = true
	t.Cleanup(func() { must(t, syscall.Unmount(d.dir, syscall.MNT_DETACH)) })
	return d
}

func (d *disk) filler() string { return filepath.Join(d.dir, "filler") }

func (d *disk) fill(s *server) {
	if !d.mounted {
		d.limitFiles(s, 0)
		return
	}
	file, err := os.OpenFile(d.filler(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(d.t, err)
	defer file.Close()
	if _, err := file.Write(make([]byte, diskBytes)); !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatalf("filling the disk gave %v", err)
	}
}

func (d *disk) free(s *server) {
	if d.mounted {
		must(d.t, os.Remove(d.filler()))
	} else {
		d.limitFiles(s, math.MaxUint64)
	}
}

func (d *disk) limitFiles(s *server, bytes uint64) {
	var limit syscall.Rlimit
	must(d.t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	limit.Cur = min(bytes, limit.Max)
	_, _, errno := syscall.RawSyscall6(syscall.SYS_PRLIMIT64, uintptr(s.process.Pid()), syscall.RLIMIT_FSIZE, uintptr(unsafe.Pointer(&limit)), 0, 0, 0)
	if errno != 0 {
		d.t.Fatal(errno)
	}
}
