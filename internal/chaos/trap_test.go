//go:build unix

package chaos_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A signal at a random time often misses the moments that matter, when output is written and not committed.
// A trap has a member send itself one there, just before a given request.

func trapPath(spec memberSpec, number int) string {
	return fmt.Sprint(spec.LedgerPath, "-trap-", number)
}

func (g *group) setTrap(number int, before kmsg.Key, signal syscall.Signal) {
	g.t.Helper()
	must(g.t, os.WriteFile(trapPath(g.spec, number), []byte{byte(before), byte(signal)}, 0o600))
}

// freezeBefore returns once the member has stopped itself.
func (g *group) freezeBefore(m *member, request kmsg.Key) {
	g.t.Helper()
	g.setTrap(m.number, request, syscall.SIGSTOP)
	g.awaitTrap(m)
}

func (g *group) killBefore(m *member, request kmsg.Key) {
	g.t.Helper()
	g.forget(m)
	g.setTrap(m.number, request, syscall.SIGKILL)
	g.awaitTrap(m)
	<-m.Exited()
}

func (g *group) awaitTrap(m *member) {
	g.t.Helper()
	g.await(func(context.Context) error {
		if _, err := os.Stat(trapPath(g.spec, m.number)); !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("member %d has not come to its trap", m.number)
		}
		return nil
	})
}

// trap is the member's side.
type trap struct {
	path        string
	uncommitted atomic.Bool // there is output that no commit covers
}

func (t *trap) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return trappedConn{conn, t}, nil
}

type trappedConn struct {
	net.Conn
	*trap
}

func (c trappedConn) Write(request []byte) (int, error) {
	switch key := kmsg.Key(binary.BigEndian.Uint16(request[4:])); key {
	case kmsg.Produce:
		c.uncommitted.Store(true)
	case kmsg.OffsetCommit, kmsg.TxnOffsetCommit, kmsg.EndTxn:
		if set, _ := os.ReadFile(c.path); len(set) == 2 && kmsg.Key(set[0]) == key && c.uncommitted.Load() {
			exitOn(os.Remove(c.path))
			exitOn(syscall.Kill(os.Getpid(), syscall.Signal(set[1])))
			time.Sleep(time.Second) // the signal may reach another thread first
		}
		if key == kmsg.EndTxn {
			c.uncommitted.Store(false)
		}
	}
	return c.Conn.Write(request)
}
