package dashboard_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/config"
	"github.com/keepup-kafka/keepup/internal/connect"
	"github.com/keepup-kafka/keepup/internal/monitor"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestAnIncidentOnKafkaFromFiringToMutedToRecovered(t *testing.T) {
	t.Parallel()
	page, kafka, name := newTab(t), testbed.Kafka(t), testbed.Name("shipping")
	topic := kafka.Topic(2)
	kafka.Produce(&kgo.Record{Topic: topic, Timestamp: testbed.Ago(3 * time.Hour)})
	kafka.Commit(name, topic, 0, 0)
	file := filepath.Join(t.TempDir(), "keepup.yaml")
	check(t, os.WriteFile(file, []byte("{hold: 1s, clear_hold: 1s}"), 0o600))
	settings, err := config.Load(config.Flags{
		File: file, Connection: connect.Flags{Brokers: kafka.Brokers}, Groups: []string{name}, Getenv: func(string) string { return "" },
		Limit: time.Minute, Interval: time.Second, Timeout: testbed.Patience,
	})
	check(t, err)
	m, err := monitor.Start(settings, monitor.Options{DataDir: t.TempDir()})
	check(t, err)
	t.Cleanup(m.Close)
	site := serve(t, m)

	page.visit(site.url)
	page.says(".groups tbody", "Behind Firing 3h")
	page.click(names, name)
	page.says(lagChart+" .labels", "/0 3h", "limit 1m")
	_, err = m.Mark(t.Context(), monitor.Mark{Text: "v2"})
	check(t, err)
	page.says(".timeline", "Deploy: v2")
	page.counts(lagChart+" .deploy", 1)

	page.click("#sections a", "Alerts")
	page.click("#open button", "Mute")
	page.says("dialog", name+" on default will notify no one")
	page.press("Known backlog" + kb.Enter)
	page.says("#mutes", "Known backlog")
	page.says("#open", "Muted")
	page.says(".headline", "1 alert is firing 1 muted.")
	if left := time.Until(m.View().Mutes[0].Until); left > 2*time.Hour || left < time.Hour {
		t.Errorf("the mute ends in %s, want 2h", left)
	}
	page.click("#mutes button", "End now")
	page.says("#mutes", "Nothing is muted")
	page.says("#open tbody", "Firing")

	kafka.Commit(name, topic, 1, 0)
	page.reads("h1", "No alert is firing")
	page.says("#past", name+" Recovered")

	page.click("#mutes button", "New mute")
	page.click("dialog [name=reason]", "")
	page.press("A slip")
	page.click("dialog input", "")
	page.press("^billing-.*" + kb.Enter)
	page.says("dialog", "The mute was refused", "looks like a regular expression")
}

func TestAlertsThatDidNotRecoverAndMutesThatCannotChange(t *testing.T) {
	shop, gone, pending := newShop(t), firing("deleted"), firing("soon")
	gone.State, gone.Ending, gone.ResolvedAt, pending.State = alert.Resolved, alert.Gone, gone.Since.Add(10*time.Minute), alert.Pending
	check(t, shop.store.SaveAlerts(t.Context(), []alert.Alert{gone}))
	shop.edit(func(v *monitor.View) {
		v.Alerts = []alert.Alert{pending, firing("")}
		v.Mutes = []alert.Mute{{ID: "m", Group: "backfill-*", Reason: "Always late", FromConfig: true}}
	})
	page := open(t, serve(t, shop).url+"alerts")

	page.reads("#open .name, #open .tag", "Cluster prod|Firing|soon|Pending")
	page.says("#past tbody", "deleted The group or topic is gone", "10m")
	page.counts("#past .ok", 0)
	page.counts(`#open a[href^="runbook#"]`, 2)
	page.reads("#mutes tbody tr", "backfill-* on every cluster It mutes nothing now: no watched group matches it. Always late Never Set in the config file")

	page.click("#open button", "Mute")
	page.says("dialog", "Every group on prod")
	page.press("Why not" + kb.Enter)
	page.says("dialog", "there are 1000 mutes already")
	page.is(`document.querySelector("[name=reason]").value`, "Why not")
}

func TestSettingsThatOnlyLookAsIfTheyWorkAreFlagged(t *testing.T) {
	settings, err := config.Load(config.Flags{
		Connection: connect.Flags{Brokers: []string{"unused"}}, Groups: []string{"^billing-.*"},
		HeartbeatURL: "https://watchdog.example.com", Getenv: func(string) string { return "" },
	})
	check(t, err)
	shop := newShop(t)
	shop.edit(func(v *monitor.View) {
		v.Config = settings
		v.Receivers = []monitor.ReceiverView{{Name: "heartbeat"}}
		v.Mutes = []alert.Mute{{ID: "m", Group: "shipping ", Reason: "Stored with its space"}}
	})
	page := open(t, serve(t, shop).url+"alerts")

	page.says("#notices", "looks like a regular expression", "a heartbeat but no receiver")
	page.says(".headline", "No receiver is configured")
	page.says("#mutes", "It mutes nothing now: the group starts or ends with a space")
}
