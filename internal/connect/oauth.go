package connect

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// A token that comes with no lifetime is fetched again this soon.
const unknownTokenLifetime = time.Minute

func oauthLogin(s *settings, module jaas) (*login, error) {
	strimzi, err := readStrimziOptions(s, module)
	if err != nil {
		return nil, err
	}
	endpoint, id, secret := s.get(tokenEndpoint), s.get(oauthClientID), s.get(oauthSecret)
	if endpoint.value == "" || id.value == "" || secret.value == "" {
		return nil, errors.New("OAUTHBEARER is supported with client credentials only: set sasl.oauthbearer.token.endpoint.url, " +
			"and sasl.oauthbearer.client.id and sasl.oauthbearer.client.secret, or clientId and clientSecret in sasl.jaas.config; " +
			"for Strimzi, set oauth.token.endpoint.uri, oauth.client.id and oauth.client.secret there")
	}
	address, err := url.Parse(endpoint.value)
	if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return nil, endpoint.errorf("it is not an https:// or http:// URL: give the identity provider's token endpoint")
	}
	if address.Scheme == "http" {
		s.warnf("%s is http://, so the client secret travels unencrypted", endpoint)
	}
	roots, err := loadRoots(s.get(endpointTrustStore), s.get(endpointTrustPassword))
	if err != nil {
		return nil, err
	}
	extensions, err := readExtensions(s, module)
	if err != nil {
		return nil, err
	}
	trust := &tls.Config{RootCAs: roots}
	if strimzi.skipHostCheck {
		anyHost := &tlsSetup{roots: roots, skipHost: true}
		trust = anyHost.config("", func() {})
	}
	source := &tokenSource{
		host:            address.Host,
		longestLifetime: strimzi.longestLifetime,
		config: clientcredentials.Config{
			TokenURL: endpoint.value, ClientID: id.value, ClientSecret: secret.value, Scopes: strings.Fields(s.get(oauthScope).value),
			EndpointParams: strimzi.parameters,
		},
		// Tokens are fetched minutes apart, so a kept connection would only idle.
		client: &http.Client{Timeout: requestTimeout, Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, DisableKeepAlives: true,
		}},
	}
	user := source.subject
	if strimzi.renamesPrincipal {
		user = func() string { return "" }
	}
	return &login{
		description: "OAUTHBEARER as client " + id.value,
		advice:      "check that the broker accepts the token's issuer, audience and scope, and any extensions",
		user:        user,
		mechanism: oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
			token, err := source.get(ctx)
			return oauth.Auth{Token: token, Extensions: extensions}, err
		}),
	}, nil
}

func readExtensions(s *settings, module jaas) (map[string]string, error) {
	extensions, list := map[string]string{}, s.get(oauthExtensions)
	for _, pair := range splitList(list.value) {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, list.errorf("write it as name=value,name=value")
		}
		extensions[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	for key, option := range module.options {
		key, isExtension := strings.CutPrefix(key, "extension_")
		if !isExtension {
			key, isExtension = strings.CutPrefix(key, strimziExtensionPrefix)
		}
		if _, listed := extensions[key]; isExtension && (!listed || option.layer > list.layer) {
			extensions[key] = s.use(option).value
		}
	}
	return extensions, nil
}

// tokenSource shares one token among all connections. Unlike oauth2's own, it honours each caller's context.
type tokenSource struct {
	config clientcredentials.Config
	client *http.Client
	host   string
	// longestLifetime has a token replaced before it expires, if it is above zero.
	longestLifetime time.Duration

	mu    sync.Mutex
	token *oauth2.Token
}

func (t *tokenSource) get(ctx context.Context) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.token.Valid() {
		token, err := t.config.Token(context.WithValue(ctx, oauth2.HTTPClient, t.client))
		if err != nil {
			return "", fmt.Errorf("no OAuth token from %s: %s", t.host, explainTokenError(err))
		}
		if token.Expiry.IsZero() {
			token.Expiry = time.Now().Add(unknownTokenLifetime)
		}
		if latest := time.Now().Add(t.longestLifetime); t.longestLifetime > 0 && token.Expiry.After(latest) {
			token.Expiry = latest
		}
		t.token = token
	}
	return t.token.AccessToken, nil
}

var oauthErrorCode = regexp.MustCompile(`^(invalid|unauthorized|unsupported|access)_[a-z_]+$`)

// explainTokenError leaves out the URL and the response's body, since either may hold the secret.
func explainTokenError(err error) string {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		answer := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", refusal.Response.StatusCode, oauthErrorCode.FindString(refusal.ErrorCode)))
		return "it answered " + answer + ": check the client id, client secret, scope and sasl.oauthbearer.token.endpoint.url"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "its certificate is not trusted for that name: give its CA in https.ca.location, or for Strimzi in oauth.ssl.truststore.location"
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err.Error() + ": check sasl.oauthbearer.token.endpoint.url and the network"
	}
	return "its answer holds no token: check sasl.oauthbearer.token.endpoint.url"
}

// subject returns the sub claim of the last token, which is Kafka's default principal.
func (t *tokenSource) subject() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.token == nil {
		return ""
	}
	parts := strings.Split(t.token.AccessToken, ".")
	if len(parts) != 3 {
		return ""
	}
	var claims struct{ Sub string }
	if payload, err := base64.RawURLEncoding.DecodeString(parts[1]); err != nil || json.Unmarshal(payload, &claims) != nil {
		return ""
	}
	return claims.Sub
}
