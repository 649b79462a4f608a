//go:build unix

package chaos_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/chaos"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/interop"
)

// group runs the processes of one consumer group, and keeps their ledger.
type group struct {
	t       *testing.T
	kafka   *testbed.Cluster
	spec    memberSpec // of the member that started last
	program program    // what replacements run
	dir     string
	members []*member

	ledger  *chaos.Ledger
	entries []chaos.Entry
}

type member struct {
	*testbed.Process
	number int
}

func newGroup(tr *traffic, p program) *group {
	t, name := tr.t, testbed.Name(string(p))
	dir := filepath.Join(t.ArtifactDir(), name)
	must(t, os.Mkdir(dir, 0o750))
	g := &group{t: t, kafka: tr.kafka, program: p, dir: dir, spec: memberSpec{
		Brokers: tr.kafka.Brokers, Group: name, Topic: tr.topic,
		// The broker's stamp tells the checker when it had the letter.
		DeadLetterTopic: tr.kafka.Topic(3, "message.timestamp.type=LogAppendTime"),
		LedgerPath:      filepath.Join(dir, "ledger"), OutagePath: filepath.Join(dir, "outage"),
	}}
	if p.transacts() || p == plainTransform {
		g.spec.OutputTopic = tr.kafka.Topic(4)
	}
	var err error
	g.ledger, err = chaos.OpenLedger(g.spec.LedgerPath)
	must(t, err)
	t.Cleanup(func() {
		for _, m := range g.members {
			if t.Failed() {
				t.Logf("%s member %d last printed:\n%s", name, m.number, lastLines(m.Output()))
				m.dumpStacks()
			}
			m.Kill()
		}
		_ = g.ledger.Close()
	})
	return g
}

func (g *group) start(p program) *member {
	g.t.Helper()
	g.spec.Program = p
	g.spec.Number++
	cmd, err := g.command()
	must(g.t, err)
	process, err := testbed.StartProcess(cmd, filepath.Join(g.dir, clientID(g.spec.Number)+".log"))
	must(g.t, err)
	m := &member{process, g.spec.Number}
	g.members = append(g.members, m)
	return m
}

func (g *group) command() (*exec.Cmd, error) {
	s, ctx := g.spec, context.WithoutCancel(g.t.Context()) // clean-up ends the process
	if s.Program == javaMember {
		return testbed.Java(ctx, "-XX:TieredStopAtLevel=1", interop.Path(g.t, "LedgerConsumer.java"),
			strings.Join(s.Brokers, ","), s.Group, s.Topic, s.LedgerPath, strconv.Itoa(s.Number))
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(s)
	cmd := exec.CommandContext(ctx, self)
	cmd.Env = append(os.Environ(), memberVariable+"="+string(encoded))
	return cmd, err
}

func (g *group) kill(m *member) {
	g.t.Helper()
	g.requireAlive()
	m.Kill()
	g.forget(m)
}

// stop sends SIGTERM and requires a clean exit.
func (g *group) stop(m *member) {
	g.t.Helper()
	g.requireAlive()
	must(g.t, m.Signal(syscall.SIGTERM))
	select {
	case <-m.Exited():
	case <-time.After(testbed.Patience):
		g.t.Fatalf("%s member %d still runs %s after SIGTERM", g.spec.Group, m.number, testbed.Patience)
	}
	if code := m.ExitCode(); code != 0 {
		g.t.Fatalf("%s member %d exited with %d on SIGTERM", g.spec.Group, m.number, code)
	}
	g.forget(m)
}

func (g *group) forget(m *member) {
	g.members = slices.DeleteFunc(g.members, func(other *member) bool { return other == m })
}

func (g *group) requireAlive() {
	g.t.Helper()
	for _, m := range g.members {
		select {
		case <-m.Exited():
			g.t.Fatalf("%s member %d exited by itself, with %d", g.spec.Group, m.number, m.ExitCode())
		default:
		}
	}
}

// note adds a fact about these members to the ledger.
func (g *group) note(event chaos.Event, members ...*member) {
	g.t.Helper()
	for _, m := range members {
		must(g.t, g.ledger.Append(chaos.Entry{Event: event, Member: m.number}))
	}
}

// history returns the whole ledger so far.
func (g *group) history() []chaos.Entry {
	g.t.Helper()
	entries, err := g.ledger.ReadNew()
	must(g.t, err)
	g.entries = append(g.entries, entries...)
	return g.entries
}

// check ends the group's run, and has the checker judge it.
func (g *group) check(source []chaos.Record) chaos.Report {
	g.t.Helper()
	letters := g.finish()
	return chaos.Check(source, letters, g.history())
}

// finish lets the group commit to the end of the topic, stops it, and returns its dead letters.
func (g *group) finish() []chaos.DeadLetter {
	g.t.Helper()
	g.awaitCaughtUp()
	for len(g.members) > 0 {
		g.stop(g.members[0])
	}
	var letters []chaos.DeadLetter
	g.await(func(ctx context.Context) (err error) {
		if letters, err = chaos.ReadDeadLetters(ctx, g.kafka.Brokers, g.spec.DeadLetterTopic); err != nil {
			return fmt.Errorf("dead letters: %w", err)
		}
		return nil
	})
	return letters
}

// dumpStacks has a member that may be hung write its stacks to its log.
func (m *member) dumpStacks() {
	_ = m.Signal(syscall.SIGQUIT) // it may have exited already
	select {
	case <-m.Exited():
	case <-time.After(time.Second):
	}
}

func lastLines(text string) string {
	lines := strings.SplitAfter(text, "\n")
	return strings.Join(lines[max(0, len(lines)-20):], "")
}
