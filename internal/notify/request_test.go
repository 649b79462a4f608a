package notify

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// deliver sends one alert over a real connection, and returns how the first attempt went and what was logged.
func deliver(t *testing.T, r Receiver) (Status, string) {
	var logged strings.Builder
	d := New(slog.New(slog.NewTextHandler(&logged, nil)))
	must(t, d.Configure(Config{Receivers: []Receiver{r}}))
	stop := run(d)
	defer stop()
	d.Notify(resultOf(firing("a", critical)))
	testbed.Eventually(t, func() error {
		if s := d.Status()[0]; s.Sent+s.Failed == 0 {
			return fmt.Errorf("no attempt: %+v", s)
		}
		return nil
	})
	stop()
	return d.Status()[0], logged.String()
}

func TestCredentialsAndPathsReachTheReceiver(t *testing.T) {
	seen := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			return
		}
		seen <- fmt.Sprint(r.URL, " ", r.Header["Authorization"], r.Header["X-Scope-Orgid"], r.Host == "am.example")
	}))
	defer server.Close()
	for want, r := range map[string]Receiver{
		"/api/v2/alerts [Bearer t] [] false":   {URL: NewSecret(server.URL), BearerToken: NewSecret("t")},
		"/api/v2/alerts [Basic dTpw] [] false": {URL: NewSecret(strings.Replace(server.URL, "//", "//u:p@", 1) + "/api/v2/alerts")},
		"/am/api/v2/alerts?x=1 [] [team] true": {
			URL: NewSecret(server.URL + "/am/?x=1"), Headers: map[string]Secret{"X-Scope-OrgID": NewSecret("team"), "host": NewSecret("am.example")},
		},
	} {
		r.Name, r.Kind = "am", Alertmanager
		if status, _ := deliver(t, r); status.Sent != 1 {
			t.Fatalf("got %+v", status)
		}
		if got := <-seen; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestFailuresAreExplainedWithoutSecrets(t *testing.T) {
	var followed atomic.Bool
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		readBody(r)
		switch strings.Split(r.URL.Path, "/")[1] {
		case "echo":
			http.Error(w, fmt.Sprint(r.URL, r.Header), http.StatusForbidden)
		case "redirect":
			http.Redirect(w, r, "/elsewhere/"+secret, http.StatusTemporaryRedirect)
		case "garbage":
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				fmt.Fprintf(conn, "%s\r\n\r\n", r.URL)
				conn.Close()
			}
		default:
			followed.Store(true)
		}
	})
	server, untrusted := httptest.NewServer(handler), httptest.NewUnstartedServer(handler)
	defer server.Close()
	untrusted.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	untrusted.StartTLS()
	defer untrusted.Close()
	for url, want := range map[string]string{
		server.URL + "/echo":                            "403 Forbidden: check the url and the credentials",
		server.URL + "/redirect":                        "redirects are not followed",
		server.URL + "/garbage":                         "the answer was not HTTP",
		untrusted.URL:                                   "not trusted",
		strings.Replace(server.URL, "http", "https", 1): "it speaks plain HTTP",
	} {
		status, logged := deliver(t, Receiver{Name: "hook", Kind: Webhook, URL: NewSecret(url + "/" + secret + "?key=" + secret), BearerToken: NewSecret(secret)})
		if !strings.Contains(status.Error, want) || !strings.Contains(logged, want) || strings.Contains(status.Error+logged, secret) || followed.Load() {
			t.Errorf("%s: got %+v, and logged:\n%s", url, status, logged)
		}
	}
}
