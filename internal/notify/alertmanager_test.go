package notify

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

const alertmanagerConfig = `
route: {receiver: hook, group_by: [alertname, cluster, group], group_wait: 0s, group_interval: 200ms, repeat_interval: 4h}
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

func TestRealAlertmanagerMergesTwoReplicas(t *testing.T) {
	testbed.NeedApache(t, "it needs prometheus-alertmanager")
	var mu sync.Mutex
	var heard []string
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct {
			Status                          string
			Alerts                          []any
			CommonLabels, CommonAnnotations map[string]string
		}
		if err := json.Unmarshal(readBody(r), &message); err != nil {
			t.Error(err)
		}
		mu.Lock()
		defer mu.Unlock()
		heard = append(heard, fmt.Sprint(message.Status, " ", len(message.Alerts), " ", message.CommonLabels["group"], " ", message.CommonAnnotations["cause"]))
	}))
	t.Cleanup(hook.Close)
	config := Config{
		ExternalURL: "https://keepup.example",
		Receivers:   []Receiver{{Name: "am", Kind: Alertmanager, URL: NewSecret(startAlertmanager(t, hook.URL))}},
	}
	replicas := []*Dispatcher{New(slog.Default()), New(slog.Default())}
	for _, d := range replicas {
		must(t, d.Configure(config))
		t.Cleanup(run(d))
	}
	var want []string
	step := func(a alert.Alert, notification string) {
		want = append(want, notification)
		for i, d := range replicas {
			a.ID = fmt.Sprint(i)
			d.Notify(resultOf(a))
		}
		testbed.Eventually(t, func() error {
			mu.Lock()
			defer mu.Unlock()
			if waiting := replicas[0].Status()[0].Waiting + replicas[1].Status()[0].Waiting; waiting > 0 || !slices.Equal(heard, want) {
				return fmt.Errorf("heard %q, want %q; %d waiting", heard, want, waiting)
			}
			return nil
		})
	}

	a := firing("shipping", critical)
	step(a, "firing 1 shipping stuck_partition")
	step(ended(a), "resolved 1 shipping stuck_partition")

	b := firing("<b>\n日本", warning)
	step(b, "firing 1 <b>\n日本 stuck_partition")
	b.Severity = critical
	step(b, "firing 2 <b>\n日本 stuck_partition")
}
