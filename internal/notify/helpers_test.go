package notify

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	warning  = diagnose.Warning
	critical = diagnose.Critical
	secret   = "hunter2"
)

func firing(group string, severity diagnose.Severity) alert.Alert {
	now := time.Now().UTC()
	return alert.Alert{
		ID: "id-" + group, Cluster: "prod", Group: group, Rules: []alert.Rule{alert.OverLimit}, State: alert.Firing, Severity: severity,
		Summary: group + " is behind.", LagSeconds: new(1204.2), LimitSeconds: new(120.0), Since: now.Add(-time.Minute), FiredAt: now,
		Findings: []diagnose.Finding{{
			Cause: diagnose.StuckPartition, Severity: severity, Confidence: diagnose.Likely, Partitions: []diagnose.Partition{{Topic: "orders", Number: 4}},
			Summary: "orders/4 is stuck at offset 81,220.", Explanation: "No commit for 19m58s.", Evidence: diagnose.Evidence{"offset": 81220},
			Advice: "Look at the record.",
		}},
	}
}

func ended(a alert.Alert) alert.Alert {
	return a.End(time.Now(), alert.Recovered, a.Group+" has recovered.")
}

func muted(a alert.Alert) alert.Alert {
	a.Muted = true
	return a
}

// resultOf takes every alert of a cluster: those that last, and those that have just ended.
func resultOf(alerts ...alert.Alert) alert.Result {
	result := alert.Result{Cluster: "prod"}
	for _, a := range alerts {
		if result.Cluster = a.Cluster; a.State == alert.Resolved {
			result.Changed = append(result.Changed, a)
		} else {
			result.Alerts = append(result.Alerts, a)
		}
	}
	return result
}

// service is a mock that records what it was told.
type service struct {
	t        *testing.T
	receiver Receiver

	mu       sync.Mutex
	fault    http.HandlerFunc // answers instead, unless it writes nothing
	effects  []string
	attempts []time.Time
	request  *http.Request // the last
	body     []byte
	bodies   [][]byte // all that were accepted

	alertmanager *fakeAlertmanager
}

func (s *service) RoundTrip(r *http.Request) (*http.Response, error) {
	w, body := httptest.NewRecorder(), readBody(r)
	s.mu.Lock()
	fault := s.fault
	notifies := s.alertmanager == nil || r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/alerts")
	if notifies {
		s.attempts, s.request, s.body = append(s.attempts, time.Now()), r, body
	}
	s.mu.Unlock()
	if w.Code = 0; fault != nil {
		fault(w, r)
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	if w.Code == 0 {
		effects, err := s.serve(w, r, body)
		if err != nil {
			s.t.Errorf("%s refuses %.500s: %v", s.receiver.Name, body, err)
		}
		s.mu.Lock()
		s.bodies = append(s.bodies, body)
		s.effects = append(s.effects, effects...)
		s.mu.Unlock()
	}
	return w.Result(), nil
}

func (s *service) serve(w http.ResponseWriter, r *http.Request, body []byte) (effects []string, err error) {
	if s.alertmanager != nil {
		return s.alertmanager.serve(w, r, body)
	}
	effects, status, err := mocks[s.receiver.Kind](r, body)
	w.WriteHeader(status)
	return effects, err
}

func (s *service) fail(fault http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = fault
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// heard returns the effects since it was last called.
func (s *service) heard() (effects []string) {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	effects, s.effects = s.effects, nil
	return effects
}

func (s *service) want(effects ...string) {
	s.t.Helper()
	if diff := cmp.Diff(effects, s.heard()); diff != "" {
		s.t.Fatalf("%s (-want +got):\n%s", s.receiver.Name, diff)
	}
}

// world is a dispatcher and its receivers, on a fake clock. Its requests never leave the process.
type world struct {
	*Dispatcher
	t        *testing.T
	settings Config
	muting   []alert.Mute
	services sync.Map // by the first part of the URL's path
	logged   strings.Builder
	stop     func()
}

func inWorld(t *testing.T, story func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t}
		w.start(nil)
		defer func() { w.stop() }()
		story(t, w)
	})
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	s, _ := w.services.Load(strings.Split(r.URL.Path, "/")[1])
	return s.(*service).RoundTrip(r)
}

func (w *world) start(saved []byte) {
	w.Dispatcher = New(slog.New(slog.NewTextHandler(&w.logged, nil)))
	w.client.Transport = w
	w.reload()
	w.SetMutes(w.muting, []string{"prod"})
	if saved != nil {
		must(w.t, w.Import(saved))
	}
	w.stop = run(w.Dispatcher)
}

func run(d *Dispatcher) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { d.Run(ctx) })
	return func() { cancel(); running.Wait() }
}

func (w *world) reload() { must(w.t, w.Configure(w.settings)) }

func (w *world) restart() {
	w.stop()
	saved, err := w.Export()
	must(w.t, err)
	w.start(saved)
}

func (w *world) serveAs(r Receiver) *service {
	r.URL = NewSecret("http://127.0.0.1/" + r.Name + "/" + secret)
	if r.Kind == PagerDuty {
		r.RoutingKey = NewSecret(secret + strings.Repeat("0", 25))
	}
	s := &service{t: w.t, receiver: r}
	if r.Kind == Alertmanager {
		s.alertmanager = newFakeAlertmanager()
	}
	w.services.Store(r.Name, s)
	return s
}

func (w *world) add(r Receiver) *service {
	s := w.serveAs(r)
	w.settings.Receivers = append(w.settings.Receivers, s.receiver)
	w.reload()
	return s
}

func (w *world) kind(kind Kind) *service { return w.add(Receiver{Name: string(kind), Kind: kind}) }

func (w *world) tell(alerts ...alert.Alert) {
	w.Notify(resultOf(alerts...))
	synctest.Wait()
}

// tellAs gives every firing alert one standing.
func (w *world) tellAs(standing alert.Standing, alerts ...alert.Alert) {
	w.Notify(resultAs(standing, alerts...))
	synctest.Wait()
}

func resultAs(standing alert.Standing, alerts ...alert.Alert) alert.Result {
	result := resultOf(alerts...)
	result.Standings = map[alert.Subject]alert.Standing{}
	for _, a := range result.Alerts {
		result.Standings[a.Subject()] = standing
	}
	return result
}

// sweepFor repeats one result every ten seconds.
func (w *world) sweepFor(d time.Duration, standing alert.Standing, alerts ...alert.Alert) {
	for range d / (10 * time.Second) {
		w.tellAs(standing, alerts...)
		pass(10 * time.Second)
	}
}

func (w *world) mute(mutes ...alert.Mute) {
	w.muting = mutes
	w.SetMutes(mutes, []string{"prod"})
	synctest.Wait()
}

func muteOf(group string) alert.Mute {
	return alert.Mute{ID: "m1", Group: group, Reason: "Planned", Until: time.Now().Add(time.Hour)}
}

// replica is a second dispatcher that notifies the same service.
func (w *world) replica(s *service) *world {
	other := &world{t: w.t, settings: Config{Receivers: []Receiver{s.receiver}}, muting: w.muting}
	other.services.Store(s.receiver.Name, s)
	other.start(nil)
	w.t.Cleanup(func() { other.stop() })
	return other
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
