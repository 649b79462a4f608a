package monitor

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/config"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/lag"
)

const twoClusters = "clusters: [{name: eu, brokers: unused}, {name: us, brokers: unused}]\n"

// world runs a monitor on scripted clusters and a real history, in simulated time.
type world struct {
	*Monitor
	t       *testing.T
	dataDir string
	text    string

	mu      sync.Mutex
	scripts map[string]script
	logged  bytes.Buffer
}

type script func(context.Context) (*lag.Snapshot, error)

func simulate(t *testing.T, text string, test func(*world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, dataDir: filepath.Join(t.TempDir(), "data"), text: text, scripts: map[string]script{"eu": late(0, "shipping"), "us": late(0, "billing")}}
		defer w.shutDown()
		test(w)
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w *world) load() (*config.Config, error) {
	path := filepath.Join(w.t.TempDir(), "keepup.yaml")
	check(w.t, os.WriteFile(path, []byte(w.text), 0o600))
	return config.Load(config.Flags{File: path, Getenv: func(string) string { return "" }})
}

func (w *world) tryStart() (*Monitor, error) {
	return start(must(w.load()), Options{w.dataDir, slog.New(slog.NewTextHandler(w, nil))}, func(*slog.Logger) source { return w })
}

func (w *world) restart() {
	w.shutDown()
	w.Monitor = must(w.tryStart())
	synctest.Wait()
}

func (w *world) shutDown() {
	if w.Monitor != nil {
		w.Close()
		w.Monitor = nil
	}
}

func (w *world) reload(text string) {
	w.text = text
	w.Reload(w.load)
	synctest.Wait()
}

// after switches cluster eu to a script, and lets time pass.
func (w *world) after(d time.Duration, s script) {
	w.mu.Lock()
	w.scripts["eu"] = s
	w.mu.Unlock()
	pass(d)
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) sweep(ctx context.Context, p plan) (*lag.Snapshot, error) {
	w.mu.Lock()
	s := w.scripts[p.Name]
	w.mu.Unlock()
	return s(ctx)
}

func (w *world) close() {}

func (w *world) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.logged.Write(line)
}

func (w *world) wantLogged(times int, text string) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if got := strings.Count(w.logged.String(), text); got != times {
		w.t.Errorf("want %q %d times, got it %d times in:\n%s", text, times, got, &w.logged)
	}
}

// wantFiring takes each alert as cluster/group, and returns them.
func (w *world) wantFiring(want ...string) (firing []alert.Alert) {
	w.t.Helper()
	var got []string
	for _, a := range w.View().Alerts {
		if a.State == alert.Firing {
			got, firing = append(got, a.Cluster+"/"+a.Group), append(firing, a)
		}
	}
	if strings.Join(got, " ") != strings.Join(want, " ") {
		w.t.Fatalf("want %q firing, got %+v", want, w.View().Alerts)
	}
	return firing
}

func (w *world) pastAlerts() []alert.Alert {
	return must(must(w.History()).Alerts(w.t.Context(), history.Filter{})).Alerts
}

// late has groups without members that commit a record each second, so many seconds after it arrives.
func late(seconds int64, groups ...string) script {
	return func(context.Context) (*lag.Snapshot, error) {
		snapshot, end := &lag.Snapshot{Time: time.Now().UTC()}, time.Now().Unix()
		for _, name := range groups {
			g := lag.Group{Name: name, Type: lag.Classic, State: "Empty", Members: new(0), Detail: &lag.GroupDetail{}, Partitions: []lag.Partition{{
				Topic: "orders", Start: new(int64(0)), Committed: new(end - seconds), End: &end,
				LagOffsets: &seconds, LostOffsets: new(int64(0)), LagSeconds: new(float64(seconds)), Precision: lag.Exact,
			}}}
			g.Summarize()
			snapshot.Groups = append(snapshot.Groups, g)
		}
		return snapshot, nil
	}
}

func (s script) with(e lag.Error) script {
	return func(ctx context.Context) (*lag.Snapshot, error) {
		snapshot, err := s(ctx)
		snapshot.Errors = []lag.Error{e}
		return snapshot, err
	}
}

func down(context.Context) (*lag.Snapshot, error) { return nil, errors.New("no broker answers") }

func hung(ctx context.Context) (*lag.Snapshot, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}
