//go:build unix

package cli_test

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/demo"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// demoPatience outlasts a whole round of incidents, in case a busy machine blurs the first.
const demoPatience = 7 * time.Minute

type welcome struct {
	URL, Broker string
	Groups      []demo.Group
	Commands    []string
}

func TestDemo(t *testing.T) {
	if testbed.OnApache() {
		t.Skip("the demo's broker is always the embedded one")
	}
	s := newServed(t)
	w := s.startDemo()
	t.Parallel() // only now, so that the incidents ripen while other tests run

	reports := map[string]diagnose.Report{}
	for _, g := range w.Groups {
		reports[g.Name] = s.awaitStagedCause(g)
	}
	if key, _ := reports[demo.Recommendations].Findings[0].Evidence["key"].(string); !strings.HasPrefix(key, "sku-") {
		t.Errorf("the hot key is not named: %+v", reports[demo.Recommendations].Findings[0])
	}
	if stuck := reports[demo.Ledger].Findings[0].Partitions; len(stuck) != 1 || stuck[0].String() != demo.PoisonedPartition {
		t.Errorf("want %s stuck, got %v", demo.PoisonedPartition, stuck)
	}
	await(s, "/history/events?kind=deploy&group="+demo.SearchIndex, func(list history.EventList) bool {
		// Over one step of the deploy, so the members did not catch up between its rebalances.
		return slices.ContainsFunc(list.Events, func(e history.Event) bool {
			return e.Cost != nil && e.Cost.PeakLagSeconds != nil && *e.Cost.PeakLagSeconds > 8
		})
	})
	await(s, "/alerts", func(body struct{ Alerts []alert.Alert }) bool {
		return slices.ContainsFunc(body.Alerts, func(a alert.Alert) bool { return a.State == alert.Firing })
	})

	for i, want := range []string{demo.ShippingKeepup, "its own member already", `"XTS"`, "more than was paid", "Marked 1 group"} {
		s.paste(w.Commands[i], want)
	}

	s.check(s.Signal(syscall.SIGHUP))
	if code := s.ExitCode(); code != 0 {
		t.Errorf("exit %d when its terminal closed", code)
	}
	if left, err := os.ReadDir(s.path("home")); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
	if pages, heartbeats := s.heard(); len(pages) > 0 || heartbeats > 0 {
		t.Errorf("the user's own receivers got %d alerts and %d heartbeats", len(pages), heartbeats)
	}
	if strings.Contains(s.Output(), "alert firing") {
		t.Error("alerts are logged to the terminal")
	}
}

// startDemo runs it for a user whose environment is set up for keepup serve, with one directory for everything.
func (s *served) startDemo() (w welcome) {
	self, err := os.Executable()
	s.check(err)
	home := s.path("home")
	s.check(os.Mkdir(home, 0o700))
	cmd := exec.Command(self, "demo", "--json", "--listen", "127.0.0.1:0", "--timeout", "1m")
	cmd.Dir, cmd.Env = home, []string{
		beKeepup + "=1", "HOME=" + home, "TMPDIR=" + home, "KEEPUP_BROKERS=" + s.hook.Listener.Addr().String(),
		"KEEPUP_WEBHOOK_URL=" + s.hook.URL, "KEEPUP_HEARTBEAT_URL=" + s.hook.URL + "/beat",
	}
	s.Process, err = testbed.StartProcess(cmd, s.path("log"))
	s.check(err)
	s.t.Cleanup(func() {
		s.Kill()
		if s.t.Failed() || strings.Contains(s.Output(), "DATA RACE") {
			s.t.Errorf("keepup demo printed:\n%s", s.Output())
		}
	})
	testbed.Eventually(s.t, func() error { return json.NewDecoder(strings.NewReader(s.Output())).Decode(&w) })
	s.url = w.URL
	await(s, "/groups", func(body struct{ Total int }) bool { return body.Total == len(w.Groups) })
	return w
}

// awaitStagedCause waits until the group's first fault is the staged one or, for a healthy group, until it keeps up with none.
func (s *served) awaitStagedCause(g demo.Group) diagnose.Report {
	for deadline := time.Now().Add(demoPatience); ; time.Sleep(250 * time.Millisecond) {
		r := await(s, "/why?group="+g.Name, anything[diagnose.Report])
		var fault diagnose.Cause
		if len(r.Findings) > 0 && r.Findings[0].Severity != diagnose.Info {
			fault = r.Findings[0].Cause
		}
		if fault == g.Cause && (fault != "" || r.Trend == diagnose.KeepingUp) {
			return r
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("%s: want the cause %q, got %+v", g.Name, g.Cause, r)
		}
	}
}

// paste runs a command in a shell that has no keepup on its path, until it gives the wanted answer.
func (s *served) paste(command, want string) {
	testbed.Eventually(s.t, func() error {
		cmd := exec.CommandContext(s.t.Context(), "/bin/sh", "-c", command)
		cmd.Dir, cmd.Env = s.dir, []string{beKeepup + "=1"}
		output, _ := cmd.CombinedOutput() // exit 1 is an answer too
		if code := cmd.ProcessState.ExitCode(); code != 0 && code != 1 || !strings.Contains(string(output), want) {
			return fmt.Errorf("%s: want %s, got exit %d:\n%s", command, want, code, output)
		}
		return nil
	})
}

func TestDemoRefuses(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	address := taken.Addr().String()
	keepup(t, nil, "demo", "--listen", address).expect(2, "address already in use", "choose another address with --listen")
	keepup(t, nil, "demo", "--listen", "0.0.0.0:0").expect(2, "--allow-unauthenticated")
	keepup(t, nil, "demo", "-b", address).expect(2, "runs its own broker")
}
