package notify

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

const alertmanagerConfig = `
route: {receiver: hook, group_by: [alertname, cluster, group, fault], group_wait: 0s, group_interval: 200ms, repeat_interval: 4h}
receivers: [{name: hook, webhook_configs: [{url: %q, send_resolved: true}]}]
`

// startAlertmanager returns the URL of one that listens on loopback, with clustering off.
func startAlertmanager(t *testing.T, webhookURL string) (url string) {
	dir := t.TempDir()
	config := filepath.Join(dir, "config.yml")
	must(t, os.WriteFile(config, fmt.Appendf(nil, alertmanagerConfig, webhookURL), 0o600))
	process, err := testbed.StartProcess(exec.Command("prometheus-alertmanager", "--config.file="+config, "--storage.path="+dir,
		"--web.listen-address=127.0.0.1:0", "--cluster.listen-address="), filepath.Join(dir, "log"))
	must(t, err)
	t.Cleanup(process.Kill)
	testbed.Eventually(t, func() error {
		address := regexp.MustCompile(`Listening on" address=(127\.0\.0\.1:\d+)\s`).FindStringSubmatch(process.Output())
		if address == nil {
			return fmt.Errorf("not listening:\n%s", process.Output())
		}
		url = "http://" + address[1]
		return nil
	})
	return url
}

// pager is the person behind a real Alertmanager.
type pager struct {
	t            *testing.T
	alertmanager string // its URL
	want         []string

	mu    sync.Mutex
	heard []string
}

func startPager(t *testing.T) *pager {
	p := &pager{t: t}
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct {
			Status                          string
			Alerts                          []any
			CommonLabels, CommonAnnotations map[string]string
		}
		if err := json.Unmarshal(readBody(r), &message); err != nil {
			t.Error(err)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.heard = append(p.heard, fmt.Sprint(message.Status, " ", len(message.Alerts), " ", message.CommonLabels["group"], message.CommonLabels["fault"], " ", message.CommonAnnotations["cause"]))
	}))
	t.Cleanup(hook.Close)
	p.alertmanager = startAlertmanager(t, hook.URL)
	return p
}

// hears waits until the next notification has come, and no other, and the senders have nothing left to send.
func (p *pager) hears(notification string, senders ...*Dispatcher) {
	p.t.Helper()
	p.want = append(p.want, notification)
	testbed.Eventually(p.t, func() error {
		p.mu.Lock()
		defer p.mu.Unlock()
		busy := slices.ContainsFunc(senders, func(d *Dispatcher) bool { return d.Status()[0].Waiting > 0 })
		if busy || !slices.Equal(p.heard, p.want) {
			return fmt.Errorf("heard %q, want %q; still sending: %t", p.heard, p.want, busy)
		}
		return nil
	})
}

// lists waits until Alertmanager's answer has a text so many times.
func (p *pager) lists(path, text string, times int) {
	p.t.Helper()
	testbed.Eventually(p.t, func() error {
		response, err := http.Get(p.alertmanager + "/api/v2/" + path)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		if err == nil && strings.Count(string(answer), text) != times {
			err = fmt.Errorf("want %s %d times in %s", text, times, answer)
		}
		return err
	})
}

func startDispatcher(t *testing.T, config Config) *Dispatcher {
	d := New(slog.Default())
	must(t, d.Configure(config))
	t.Cleanup(run(d))
	return d
}

func TestRealAlertmanagerMergesTwoReplicas(t *testing.T) {
	testbed.NeedApache(t, "it needs prometheus-alertmanager")
	pager := startPager(t)
	config := Config{
		ExternalURL: "https://keepup.example",
		Receivers:   []Receiver{{Name: "am", Kind: Alertmanager, URL: NewSecret(pager.alertmanager)}},
	}
	replicas := []*Dispatcher{startDispatcher(t, config), startDispatcher(t, config)}
	step := func(a alert.Alert, notification string) {
		for i, d := range replicas {
			a.ID = fmt.Sprint(i)
			d.Notify(resultOf(a))
		}
		pager.hears(notification, replicas...)
	}

	a := firing("shipping", critical)
	step(a, "firing 1 shipping stuck_partition")
	step(ended(a), "resolved 1 shipping stuck_partition")

	b := firing("<b>\n日本", warning)
	step(b, "firing 1 <b>\n日本 stuck_partition")
	b.Severity = critical
	step(b, "firing 2 <b>\n日本 stuck_partition")
}

func TestRealAlertmanagerIsSilentDuringAMuteAndPagesAfterIt(t *testing.T) {
	testbed.NeedApache(t, "it needs prometheus-alertmanager")
	pager := startPager(t)
	config := Config{Receivers: []Receiver{{Name: "am", Kind: Alertmanager, URL: NewSecret(pager.alertmanager)}}}
	first, second := startDispatcher(t, config), startDispatcher(t, config)
	clusters := []string{"prod", "test"}
	a, b := firing("a.(1)", critical), firing("a.(2)\n", critical)
	first.Notify(resultOf(a))
	pager.hears("firing 1 a.(1) stuck_partition", first)

	first.SetMutes([]alert.Mute{muteOf("a.(*")}, clusters)
	pager.lists("silences", `"state":"active"`, 1)
	second.Notify(resultOf(a, b))
	pager.lists("alerts", `"state":"suppressed"`, 2)
	second.Notify(resultOf(a, b, firing("ax(1)", critical)))
	pager.hears("firing 1 ax(1) stuck_partition", second)

	first.SetMutes(nil, clusters)
	pager.lists("silences", `"state":"expired"`, 1)
	pager.hears("firing 1 a.(2)\n stuck_partition")
	first.Notify(resultOf(a))
	pager.hears("firing 2 a.(1) stuck_partition", first)
}

func TestRealAlertmanagerPassesOnAnEndAfterTheMuteThatSilencedIt(t *testing.T) {
	testbed.NeedApache(t, "it needs prometheus-alertmanager")
	pager := startPager(t)
	d := startDispatcher(t, Config{Receivers: []Receiver{{Name: "am", Kind: Alertmanager, URL: NewSecret(pager.alertmanager)}}})
	a := firing("a", critical)
	d.Notify(resultOf(a))
	pager.hears("firing 1 a stuck_partition", d)
	d.SetMutes([]alert.Mute{muteOf("a")}, []string{"prod"})
	pager.lists("alerts", `"state":"suppressed"`, 1)
	d.Notify(resultOf(muted(ended(a))))
	pager.lists("alerts", `"fingerprint"`, 0)
	testbed.Eventually(t, func() error {
		saved, err := d.Export()
		if err == nil && !strings.Contains(string(saved), "end_silenced") {
			err = fmt.Errorf("the end is not recorded in %s", saved)
		}
		return err
	})
	d.SetMutes(nil, []string{"prod"})
	d.Notify(resultOf())
	pager.hears("resolved 1 a stuck_partition", d)
	d.Notify(resultOf(firing("a", critical)))
	pager.hears("firing 1 a stuck_partition", d)
}

func TestRealAlertmanagerEndsAnAlertFromAClockThatIsAhead(t *testing.T) {
	testbed.NeedApache(t, "it needs prometheus-alertmanager")
	pager := startPager(t)
	d := startDispatcher(t, Config{Receivers: []Receiver{{Name: "am", Kind: Alertmanager, URL: NewSecret(pager.alertmanager)}}})
	for _, ahead := range []time.Duration{2 * time.Second, time.Hour} {
		a := firing("a", critical)
		a.FiredAt = a.FiredAt.Add(ahead)
		d.Notify(resultOf(a))
		pager.hears("firing 1 a stuck_partition", d)
		d.Notify(resultOf(a.End(time.Now().Add(ahead), alert.Recovered, "a has recovered.")))
		pager.hears("resolved 1 a stuck_partition", d)
	}
}
