package web

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/keepup-kafka/keepup/internal/monitor"
)

func TestProbesNeedNoPasswordAndLearnNothingPrivate(t *testing.T) {
	for _, transport := range []string{"", withTLS} {
		shop := newShop()
		c := serve(t, shop, Options{WebConfigFile: webConfig(t, transport+withPassword(t))})
		const podAddress = "Host: 10.1.2.3:9470"
		c.get("/healthz", http.StatusOK, podAddress).has("ok", "true")
		c.get("/readyz", http.StatusOK, podAddress).has("ok", "true").has("clusters", "null")

		shop.edit(func(view *monitor.View) {
			view.Clusters = []monitor.ClusterView{{Name: "payments", Error: "cannot connect to kafka.internal"}}
		})
		anonymous := c.get("/readyz", http.StatusServiceUnavailable, podAddress)
		if strings.Contains(anonymous.body, "payments") || strings.Contains(anonymous.body, "kafka.internal") {
			t.Errorf("a probe is told %s", anonymous.body)
		}
		c.get("/readyz", http.StatusServiceUnavailable, login("hunter2")).says("kafka.internal")
		c.get("/readyz", http.StatusUnauthorized, login("wrong"))
	}
}

func TestOnlyProbesNeedNoPassword(t *testing.T) {
	c := serve(t, newShop(), Options{WebConfigFile: webConfig(t, withPassword(t))})
	for _, r := range new(handler).routes() {
		if r.path != livenessPath && r.path != readinessPath {
			c.do(r.method, r.path, "", http.StatusUnauthorized, "User-Agent: kube-probe/1.34")
		}
	}
	for _, path := range []string{"/", "/runbook", "/healthz/", "/healthz/../metrics", "/readyz%2f..%2fmetrics", "/metrics?/healthz"} {
		c.get(path, http.StatusUnauthorized)
	}
	c.post("/healthz", "{}", http.StatusUnauthorized)
}

func TestProbesOutliveASpoiltWebConfigAndItsRateLimit(t *testing.T) {
	path := webConfig(t, withPassword(t)+"rate_limit: {interval: 1h, burst: 1}\n")
	c := serve(t, newShop(), Options{WebConfigFile: path})
	c.get("/metrics", http.StatusOK, login("hunter2"))
	c.get("/healthz", http.StatusOK)
	check(t, os.WriteFile(path, []byte("basic_auth_users: ["), 0o600))
	c.get("/healthz", http.StatusOK)
}

func TestWebConfigsThatWouldBeSlowAreRefused(t *testing.T) {
	var users strings.Builder
	for i := range maxWebConfigValues + 1 {
		fmt.Fprintf(&users, "  user%d: hash\n", i)
	}
	large := webConfig(t, strings.Repeat("#", maxCertificateKiB<<10+1))
	wantError(t, Options{WebConfigFile: large}.Check(), "larger than the limit of 512 KiB")
	for want, text := range map[string]string{
		"more than 2000 users":                    "basic_auth_users:\n" + users.String(),
		"near line 3":                             "basic_auth_users:\n" + strings.Repeat("  oncall: hash\n", 20_000),
		"cert_file: it is larger than the limit ": fmt.Sprintf("tls_server_config: {cert_file: %q, key_file: key.pem}", large),
	} {
		wantError(t, Options{WebConfigFile: webConfig(t, text)}.Check(), want)
	}
}
