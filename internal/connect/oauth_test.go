package connect

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// identityProvider gives unsigned JWTs for "service" to the client "app".
type identityProvider struct {
	url, caPath string
	issued      atomic.Int32
	audience    atomic.Value // of the latest request
}

func newIdentityProvider(t *testing.T, lifetime time.Duration) *identityProvider {
	p := &identityProvider{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		id, secret, _ := r.BasicAuth()
		if id != "app" || secret != canary || r.FormValue("grant_type") != "client_credentials" || r.FormValue("scope") != "kafka read" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error": "invalid_client", "error_description": "not %s"}`, canary)
			return
		}
		p.issued.Add(1)
		p.audience.Store(r.FormValue("audience"))
		encode, now := base64.RawURLEncoding.EncodeToString, time.Now()
		claims := fmt.Appendf(nil, `{"sub": "service", "iat": %d, "exp": %d}`, now.Add(-2*time.Hour).Unix(), now.Add(lifetime).Unix())
		fmt.Fprintf(w, `{"access_token": "%s.%s.", "expires_in": %d}`, encode([]byte(`{"alg": "none"}`)), encode(claims), int(lifetime.Seconds()))
	}))
	t.Cleanup(server.Close)
	p.url, p.caPath = server.URL, writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	return p
}

func (p *identityProvider) header() string {
	return "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=" + p.url + "?key=" + canary
}

func (p *identityProvider) librdkafka() string {
	return p.header() + "\nsasl.oauthbearer.method=oidc\nsasl.oauthbearer.client.id=app\nsasl.oauthbearer.client.secret=" + canary +
		"\nsasl.oauthbearer.scope=kafka read\nsasl.oauthbearer.extensions=cluster=one, pool=two\nhttps.ca.location=" + p.caPath
}

// acceptAnyLogin returns a kfake that stands in for the mechanisms which it lacks.
func acceptAnyLogin(t *testing.T, reply string) listener {
	kafka := testbed.Fake(t)
	kafka.Fake.ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.Fake.KeepControl()
		return request.ResponseKind(), nil, true
	})
	kafka.Fake.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.Fake.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		response.SASLAuthBytes = []byte(reply)
		return response, nil, true
	})
	return listener{Cluster: kafka, brokers: kafka.Brokers}
}

func firstMessage(t *testing.T, config *Config) string {
	t.Helper()
	_, message, err := config.login.mechanism.Authenticate(t.Context(), config.Brokers[0])
	if err != nil {
		t.Fatal(err)
	}
	return string(message)
}

func TestOAuthClientCredentials(t *testing.T) {
	kafka := acceptAnyLogin(t, "")
	if testbed.OnApache() {
		kafka = listen(t, testbed.SASLPlaintext)
	}
	p := newIdentityProvider(t, time.Hour)
	jaas := p.header() + "\nsasl.login.callback.handler.class=" + kafkaSecurity + "oauthbearer.OAuthBearerLoginCallbackHandler" +
		"\nsasl.jaas.config=" + oauthModule + " required extension_cluster=one extension_pool=two ssl.truststore.location='" + p.caPath + "'"
	for name, file := range map[string]string{
		"librdkafka": p.librdkafka(),
		"JAAS":       jaas + " clientId=app clientSecret=" + canary + " scope='kafka read';",
		"Strimzi":    p.strimzi("oauth.sasl.extension.cluster=one oauth.sasl.extension.pool=two oauth.read.timeout.seconds=5"),
		"newer Java": jaas + ";\nsasl.oauthbearer.client.credentials.client.id=app\nsasl.oauthbearer.client.credentials.client.secret=" + canary +
			"\nsasl.oauthbearer.scope=kafka read",
	} {
		t.Run(name, func(t *testing.T) {
			p.issued.Store(0)
			config := kafka.config(t, file)
			if config.Principal() != "" || p.issued.Load() != 0 {
				t.Error("Load fetched a token")
			}
			kafka.wantPrincipal(t, config)
			wantText(t, firstMessage(t, config), "\x01cluster=one\x01pool=two\x01")
			if config.Principal() != "User:service" || p.issued.Load() != 1 {
				t.Errorf("principal %q after %d tokens", config.Principal(), p.issued.Load())
			}
		})
	}
}

func TestTokenNearItsEndIsReplaced(t *testing.T) {
	p := newIdentityProvider(t, time.Second)
	config := listener{brokers: anyBroker}.config(t, p.librdkafka())
	firstMessage(t, config)
	firstMessage(t, config)
	if got := p.issued.Load(); got != 2 {
		t.Errorf("fetched %d tokens", got)
	}
}

func TestBrokerRefusesToken(t *testing.T) {
	kafka := acceptAnyLogin(t, `{"status":"invalid_token"}`)
	if testbed.OnApache() {
		kafka = listen(t, testbed.SASLPlaintext)
	}
	wantOpenError(t, kafka.config(t, newIdentityProvider(t, -time.Hour).librdkafka()),
		"authentication failed for OAUTHBEARER as client app", "invalid_token", "issuer, audience")
}

func TestTokenEndpointFailures(t *testing.T) {
	file := writeFile(t, newIdentityProvider(t, time.Hour).librdkafka())
	const endpoint = "sasl.oauthbearer.token.endpoint.url=https://a:" + canary + "@"
	for override, want := range map[string]string{
		"sasl.oauthbearer.client.secret=wrong-" + canary: "HTTP 401 invalid_client",
		"https.ca.location=":                             "give its CA in https.ca.location",
		endpoint + refusing(t) + "/" + canary:            "connection refused",
		endpoint + silent(t):                             "deadline exceeded",
	} {
		config := load(t, Flags{Brokers: []string{refusing(t)}, ConfigFile: file, Properties: []string{override}})
		if strings.Contains(want, "deadline") {
			config.patience = shortPatience
		}
		wantOpenError(t, config, "no OAuth token from 127.0.0.1", want)
	}
}
