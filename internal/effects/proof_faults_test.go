//go:build unix

package effects_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// child is a relay or a consumer, which is started again whenever it is killed.
type child struct {
	role    role
	process *testbed.Process
	pid     int
}

func (p *proof) start(c *child) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), roleVariable+"="+string(must(json.Marshal(c.role))))
	c.process = must(testbed.StartProcess(cmd, filepath.Join(p.dir, "log")))
	c.pid = cmd.Process.Pid
}

func (p *proof) kill(children ...*child) {
	for _, c := range children {
		c.process.Kill()
		p.start(c)
	}
}

func (p *proof) freeze(c *child, length time.Duration) {
	check(p.t, c.process.Signal(syscall.SIGSTOP))
	time.Sleep(length)
	check(p.t, c.process.Signal(syscall.SIGCONT))
}

// leader is the relay that holds the lease, or any one while it is changing hands.
func (p *proof) leader() *child {
	for _, c := range p.relays {
		if p.bank.count(fmt.Sprintf("SELECT FROM keepup_outbox_lease WHERE holder LIKE '%%/%d/%%'", c.pid)) > 0 {
			return c
		}
	}
	return p.any(p.relays)
}

func (p *proof) any(children []*child) *child { return children[p.random.IntN(len(children))] }

var faults = []struct {
	name   string
	inject func(*proof)
}{
	{"a relay killed", func(p *proof) { p.kill(p.leader()) }},
	{"relays killed between send and delete", (*proof).killAfterSend},
	{"a relay frozen past its lease", func(p *proof) { p.freeze(p.leader(), proofLease*3/2) }},
	{"a consumer killed", func(p *proof) { p.kill(p.any(p.consumers)) }},
	{"a consumer frozen past its session", func(p *proof) { p.freeze(p.any(p.consumers), proofSession*5/4) }},
	{"PostgreSQL crashed", func(p *proof) {
		p.postgres.Crash()
		check(p.t, p.postgres.Start(p.t.Context()))
	}},
}

// killAfterSend widens a moment that a random kill seldom hits, by making the relay's delete wait for a lock.
func (p *proof) killAfterSend() {
	ctx := p.t.Context()
	tx, err := p.bank.pool.Begin(ctx)
	if err == nil {
		defer func() { _ = tx.Rollback(ctx) }()
		_, err = tx.Exec(ctx, "SELECT pg_advisory_xact_lock(1)")
	}
	if err != nil {
		p.t.Log("the kill comes at a random moment: ", err)
	}
	time.Sleep(proofLease / 4)
	p.kill(p.relays...)
}
