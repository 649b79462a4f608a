package notify

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// fakeAlertmanager keeps alerts and silences by the real one's rules, on a clock of its own, so that
// tests can let hours pass. alertmanager_test.go holds those rules to the real one.
type fakeAlertmanager struct {
	mu sync.Mutex
	// skew is how far its clock is ahead. With proxyDates, its answers are dated by the caller's clock.
	skew       time.Duration
	proxyDates bool
	// answers has a status to give instead, by method and path, such as "GET silences".
	answers  map[string]int
	started  time.Time
	alerts   map[string]postableAlert
	silences []silence
}

func newFakeAlertmanager() *fakeAlertmanager {
	return &fakeAlertmanager{started: time.Now(), alerts: map[string]postableAlert{}}
}

func (f *fakeAlertmanager) now() time.Time { return time.Now().Add(f.skew) }

func (f *fakeAlertmanager) change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
}

// restart is that of an Alertmanager with no disk.
func (f *fakeAlertmanager) restart() {
	f.change(func() {
		f.started = time.Now()
		f.alerts = map[string]postableAlert{}
		f.silences = nil
	})
}

func (f *fakeAlertmanager) serve(w http.ResponseWriter, r *http.Request, body []byte) (effects []string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	date := f.now()
	if f.proxyDates {
		date = time.Now()
	}
	w.Header().Set("Date", date.UTC().Format(http.TimeFormat))
	_, path, _ := strings.Cut(r.URL.Path, "/api/v2/")
	path, id, _ := strings.Cut(path, "/")
	route := r.Method + " " + path
	if status := f.answers[route]; status != 0 {
		w.WriteHeader(status)
		return nil, nil
	}
	var answer any
	switch route {
	case "GET status":
		answer = map[string]any{"uptime": f.started}
	case "GET alerts":
		answer = f.firing()
	case "POST alerts":
		effects, err = f.postAlerts(r, body)
	case "GET silences":
		answer = f.listSilences()
	case "POST silences":
		err = f.postSilence(r, body)
	case "DELETE silence":
		f.silences[slices.IndexFunc(f.silences, func(s silence) bool { return s.ID == id })].EndsAt = f.now()
	default:
		err = errors.New("no such route")
	}
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return nil, err
	}
	w.WriteHeader(http.StatusOK)
	return effects, json.NewEncoder(w).Encode(answer)
}

var labelName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_]*$`)

func (f *fakeAlertmanager) postAlerts(r *http.Request, body []byte) (effects []string, err error) {
	var alerts []postableAlert
	if err := decode(r, body, &alerts); err != nil {
		return nil, err
	}
	for _, a := range alerts {
		if len(a.Labels) == 0 || a.EndsAt.Before(a.StartsAt) || a.GeneratorURL != "" && !isAbsolute(a.GeneratorURL) {
			return nil, fmt.Errorf("invalid alert %+v", a)
		}
		for _, set := range []map[string]string{a.Labels, a.Annotations} {
			for name := range set {
				if !labelName.MatchString(name) {
					return nil, fmt.Errorf("invalid name %q", name)
				}
			}
		}
		key := fmt.Sprint(a.Labels)
		old := f.alerts[key]
		within := func(t time.Time) bool { return t.After(old.StartsAt) && t.Before(old.EndsAt) }
		state := "resolved"
		if a.EndsAt.After(f.now()) {
			state = "firing"
			if (within(a.StartsAt) || within(a.EndsAt)) && old.EndsAt.After(a.EndsAt) {
				a.EndsAt = old.EndsAt
			}
		}
		f.alerts[key] = a
		effects = append(effects, describeLabels(a.Labels, state))
	}
	return effects, nil
}

func describeLabels(set labels, state string) string {
	text := set["group"] + set["fault"] + " " + state + " " + set["severity"]
	if set["reminder"] != "" {
		text += " reminder " + set["reminder"]
	}
	return text
}

func (f *fakeAlertmanager) firing() []postableAlert {
	return slices.DeleteFunc(slices.Collect(maps.Values(f.alerts)), func(a postableAlert) bool { return !a.EndsAt.After(f.now()) })
}

func (f *fakeAlertmanager) listSilences() (all []listedSilence) {
	for _, s := range f.silences {
		listed := listedSilence{silence: s}
		listed.Status.State = "active"
		if !s.EndsAt.After(f.now()) {
			listed.Status.State = "expired"
		}
		all = append(all, listed)
	}
	return all
}

func (f *fakeAlertmanager) postSilence(r *http.Request, body []byte) error {
	var s silence
	if err := decode(r, body, &s); err != nil {
		return err
	}
	if s.Comment == "" || !s.EndsAt.After(s.StartsAt) || s.EndsAt.Before(f.now()) {
		return fmt.Errorf("invalid silence %+v", s)
	}
	if s.ID != "" {
		f.silences[slices.IndexFunc(f.silences, func(old silence) bool { return old.ID == s.ID })] = s
		return nil
	}
	s.ID = fmt.Sprint(len(f.silences))
	f.silences = append(f.silences, s)
	return nil
}

func (f *fakeAlertmanager) activeSilences() []silence {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.silences), func(s silence) bool { return s.StartsAt.After(f.now()) || !s.EndsAt.After(f.now()) })
}

func (s silence) matches(set labels) bool {
	return !slices.ContainsFunc(s.Matchers, func(m matcher) bool {
		if m.IsRegex {
			return !regexp.MustCompile("^(?:" + m.Value + ")$").MatchString(set[m.Name])
		}
		return set[m.Name] != m.Value
	})
}

// states describes each firing alert as paging or silenced, in order.
func (f *fakeAlertmanager) states() (states []string) {
	silences := f.activeSilences()
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, a := range f.firing() {
		state := "paging"
		if slices.ContainsFunc(silences, func(s silence) bool { return s.matches(a.Labels) }) {
			state = "silenced"
		}
		states = append(states, describeLabels(a.Labels, state))
	}
	slices.Sort(states)
	return states
}

// has checks all that an Alertmanager has firing.
func (s *service) has(states ...string) {
	s.t.Helper()
	if got := s.alertmanager.states(); !slices.Equal(got, states) {
		s.t.Fatalf("Alertmanager has %q, want %q", got, states)
	}
}

func (s *service) hasSilences(want int) {
	s.t.Helper()
	if got := s.alertmanager.activeSilences(); len(got) != want {
		s.t.Fatalf("want %d silences, got %+v", want, got)
	}
}
