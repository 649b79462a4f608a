package web

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/keepup-kafka/keepup/internal/monitor"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

const (
	withTLS         = "tls_server_config:\n  cert_file: cert.pem\n  key_file: key.pem\n"
	withClientCerts = withTLS + "  client_ca_file: ca.pem\n  client_auth_type: RequireAndVerifyClientCert\n"
	aMark           = `{"text": "v2"}`
)

var authority = testbed.NewCA()

func withPassword(t *testing.T) string {
	hash, err := bcrypt.GenerateFromPassword([]byte("hunter2"), bcrypt.MinCost)
	check(t, err)
	return fmt.Sprintf("basic_auth_users:\n  oncall: %s\n", hash)
}

func login(password string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("oncall:"+password))
}

// webConfig writes a web config, with certificates beside it.
func webConfig(t *testing.T, text string) string {
	dir, identity := t.TempDir(), authority.Issue("server")
	for name, content := range map[string][]byte{"web.yml": []byte(text), "ca.pem": authority.CertPEM, "cert.pem": identity.CertPEM, "key.pem": identity.KeyPEM} {
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return filepath.Join(dir, "web.yml")
}

// These addresses are only checked, never bound.
func TestWiderAddressesNeedAuthentication(t *testing.T) {
	configs := []struct {
		name, text    string
		authenticates bool
	}{
		{"an empty file", "", false},
		{"no users", "basic_auth_users: {}", false},
		{"TLS alone", withTLS, false},
		{"a certificate if given", strings.Replace(withClientCerts, "RequireAndVerifyClientCert", "VerifyClientCertIfGiven", 1), false},
		{"any certificate", withTLS + "  client_auth_type: RequireAnyClientCert\n", false},
		{"any public certificate", withTLS + "  client_auth_type: RequireAndVerifyClientCert\n", false},
		{"client certificates", withClientCerts, true},
		{"passwords", withPassword(t), true},
		{"BOM and CRLF", "\ufeff" + strings.ReplaceAll(withTLS+"  min_version: TLS13\n"+withPassword(t), "\n", "\r\n"), true},
	}
	for _, listen := range []string{":9470", "0.0.0.0:9470", "[::]:9470", "192.0.2.1:9470", "monitor.example:9470", "127.0.0.1.example:9470"} {
		wantError(t, Options{Listen: listen}.Check(), "--allow-unauthenticated")
		check(t, Options{Listen: listen, AllowUnauthenticated: true}.Check())
	}
	for _, config := range configs {
		t.Run(config.name, func(t *testing.T) {
			err := Options{Listen: ":9470", WebConfigFile: webConfig(t, config.text)}.Check()
			if config.authenticates {
				check(t, err)
			} else {
				wantError(t, err, "--allow-unauthenticated")
			}
		})
	}
	for _, listen := range []string{"", "127.0.0.1:0", "127.0.0.2:1", "[::1]:9470", "localhost:9470", "LocalHost:9470"} {
		check(t, Options{Listen: listen}.Check())
	}
}

func TestBadOptions(t *testing.T) {
	for want, all := range map[string][]Options{
		"give a host and a port": {{Listen: "9470"}, {Listen: "localhost"}, {Listen: "localhost:65536"}, {Listen: "http://localhost:1"}},
		"choose kafka_exporter":  {{CompatMetrics: []string{"burrow"}}},
		"must be like https://":  {{ExternalURL: "keepup.example"}, {ExternalURL: "https://me:hunter2@keepup.example"}, {ExternalURL: "https://"}},
		"missing.yml":            {{WebConfigFile: filepath.Join(t.TempDir(), "missing.yml")}},
		"must be a bcrypt hash":  {{WebConfigFile: webConfig(t, "basic_auth_users: {oncall: hunter2}")}},
		"line 1":                 {{WebConfigFile: webConfig(t, "basic_auth_user: {}")}, {WebConfigFile: webConfig(t, "basic_auth_users: hunter2")}},
		"key_file":               {{WebConfigFile: webConfig(t, "tls_server_config: {cert_file: cert.pem}")}},
	} {
		for _, options := range all {
			err := options.Check()
			if wantError(t, err, want); strings.Contains(err.Error(), "hunter2") {
				t.Errorf("a password is printed: %v", err)
			}
		}
	}
}

func TestAnAddressInUse(t *testing.T) {
	first, err := Listen(Options{Listen: "localhost:0"})
	check(t, err)
	defer first.Close()
	_, err = Listen(Options{Listen: strings.TrimPrefix(first.URL(), "http://")})
	wantError(t, err, "choose another address with --listen")
}

func TestTLSAndPasswords(t *testing.T) {
	c := serve(t, newShop(), Options{WebConfigFile: webConfig(t, withTLS+withPassword(t))})
	if !strings.HasPrefix(c.url, "https://127.0.0.1:") {
		t.Errorf("the URL is %s", c.url)
	}
	for _, path := range []string{"/", "/metrics", "/api/v1/groups"} {
		c.get(path, http.StatusUnauthorized)
		c.get(path, http.StatusUnauthorized, login("wrong"))
		c.get(path, http.StatusOK, login("hunter2"), "Host: any.example")
	}
	c.post("/api/v1/marks", aMark, http.StatusUnauthorized)
	// A browser sends a remembered password on another site's behalf.
	c.post("/api/v1/marks", aMark, http.StatusForbidden, login("hunter2"), "Sec-Fetch-Site: cross-site")
	c.post("/api/v1/marks", aMark, http.StatusCreated, login("hunter2"))
}

func TestClientCertificates(t *testing.T) {
	c := serve(t, newShop(), Options{WebConfigFile: webConfig(t, withClientCerts)})
	for _, strangers := range [][]tls.Certificate{nil, {testbed.NewCA().Issue("stranger").TLS()}} {
		c.http = httpClient(t, strangers...)
		if response, err := c.http.Get(c.url + "/healthz"); err == nil {
			response.Body.Close()
			t.Errorf("let in with %d certificates of no known issuer", len(strangers))
		}
	}
	c.http = httpClient(t, authority.Issue("prometheus").TLS())
	c.get("/healthz", http.StatusOK, "Host: any.example")
}

func TestEmptyingTheWebConfigDoesNotOpenTheServer(t *testing.T) {
	for loopback, want := range map[bool]int{true: http.StatusForbidden, false: http.StatusServiceUnavailable} {
		path := webConfig(t, withPassword(t))
		server, err := Listen(Options{Listen: "127.0.0.1:0", WebConfigFile: path})
		check(t, err)
		server.exposure.loopback = loopback // as if it were bound wider
		c := start(t, server, newShop())
		c.get("/api/v1/groups", http.StatusOK, login("hunter2"), "Host: any.example")
		check(t, os.WriteFile(path, nil, 0o600))
		c.get("/api/v1/groups", want, login("anything"), "Host: any.example")
	}
}

func TestAWebConfigSpoiltWhileRunningIsLoggedWithoutItsValues(t *testing.T) {
	path, logPath := webConfig(t, withTLS+withPassword(t)), filepath.Join(t.TempDir(), "log")
	log, err := os.Create(logPath)
	check(t, err)
	t.Cleanup(func() { log.Close() })
	c := serve(t, newShop(), Options{WebConfigFile: path, Logger: slog.New(slog.NewTextHandler(log, nil))})
	c.get("/healthz", http.StatusOK, login("hunter2"))
	check(t, os.WriteFile(path, []byte(withTLS+"basic_auth_users: hunter2\n"), 0o600))
	testbed.Eventually(t, func() error {
		// The open connection fails at its request, and a new one at its handshake.
		if response, err := c.http.Get(c.url + "/metrics"); err == nil {
			response.Body.Close()
			c.http.CloseIdleConnections()
		}
		logged, err := os.ReadFile(logPath)
		if text := string(logged); err != nil || !strings.Contains(text, "handshake") || !strings.Contains(text, "line 4") || strings.Contains(text, "hunter2") {
			return fmt.Errorf("logged %q, %w", text, err)
		}
		return nil
	})
}

func TestForeignHostsAreRefused(t *testing.T) {
	c := serve(t, newShop(), Options{ExternalURL: "https://Keepup.example:8443/lag"})
	for _, host := range []string{"localhost", "LOCALHOST:1", "127.0.0.1:9470", "[::1]:9470", "[::1]", "keepup.example", "keepup.example:8443"} {
		c.get("/metrics", http.StatusOK, "Host: "+host)
	}
	for _, host := range []string{"other.example", "localhost.example:9470", "127.0.0.1.example", "sub.keepup.example", "0.0.0.0:9470"} {
		c.get("/metrics", http.StatusForbidden, "Host: "+host).says("--external-url")
		c.post("/api/v1/marks", aMark, http.StatusForbidden, "Host: "+host, "Sec-Fetch-Site: same-origin", login("made up"))
	}
}

func TestCrossSiteWritesAreRefused(t *testing.T) {
	shop := newShop()
	c := serve(t, shop, Options{ExternalURL: "https://Keepup.example/lag"})
	for _, header := range []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Origin: https://other.example", "Origin: null"} {
		c.post("/api/v1/marks", aMark, http.StatusForbidden, header).says("another site")
		c.post("/api/v1/mutes", `{"group": "a", "reason": "b", "for": "1h"}`, http.StatusForbidden, header)
		c.do(http.MethodDelete, "/api/v1/mutes/m1", "", http.StatusForbidden, header)
	}
	for _, kind := range []string{"", "text/plain", "application/x-www-form-urlencoded", "multipart/form-data", "text/plain; application/json"} {
		c.post("/api/v1/marks", aMark, http.StatusUnsupportedMediaType, "Content-Type: "+kind).says("Content-Type: application/json")
	}
	if writes := shop.written(); len(writes) > 0 {
		t.Fatalf("the monitor was given %v", writes)
	}
	for _, header := range []string{"Sec-Fetch-Site: same-origin", "Origin: " + c.url, "Origin: https://keepup.example", "Content-Type: Application/JSON; charset=utf-8"} {
		c.post("/api/v1/marks", aMark, http.StatusCreated, header)
	}
}

func TestSecurityHeaders(t *testing.T) {
	c := serve(t, newShop(), Options{})
	for _, r := range []reply{
		c.get("/metrics", http.StatusOK), c.get("/api/v1/groups", http.StatusOK, "Origin: https://other.example"),
		c.get("/<script>", http.StatusNotFound), c.get("/", http.StatusForbidden, "Host: other.example"),
	} {
		if r.header.Get("X-Content-Type-Options") != "nosniff" || r.header.Get("Cache-Control") != "no-store" || r.header.Get("Access-Control-Allow-Origin") != "" ||
			!strings.HasPrefix(r.header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("headers: %v", r.header)
		}
	}
}

// heldMonitor keeps a request running until the test lets it go.
type heldMonitor struct {
	Monitor
	entered, release chan struct{}
}

func (m heldMonitor) View() *monitor.View {
	close(m.entered)
	<-m.release
	return m.Monitor.View()
}

func TestShutdownFinishesRunningRequests(t *testing.T) {
	server, err := Listen(Options{Listen: "127.0.0.1:0"})
	check(t, err)
	held, stopped := heldMonitor{newShop(), make(chan struct{}), make(chan struct{})}, make(chan error)
	ctx, stop := context.WithCancel(t.Context())
	listener := &watchedListener{server.listener, make(chan struct{}, 2)}
	server.listener = listener
	go func() { stopped <- server.Serve(ctx, held) }()
	go func() {
		<-held.entered
		stop()
		<-listener.closed
		close(held.release)
	}()
	(&client{t, server.URL(), httpClient(t)}).get("/api/v1/groups", http.StatusOK).says("shipping")
	check(t, <-stopped)
}

type watchedListener struct {
	net.Listener
	closed chan struct{}
}

func (l *watchedListener) Close() error {
	l.closed <- struct{}{}
	return l.Listener.Close()
}

func TestServeReturnsWhenCancelledFirst(t *testing.T) {
	server, err := Listen(Options{Listen: "127.0.0.1:0"})
	check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	stop()
	check(t, server.Serve(ctx, newShop()))
}
