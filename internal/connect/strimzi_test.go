package connect

import (
	"strings"
	"testing"
	"time"
)

// strimzi returns a file in Strimzi's form, with more JAAS options.
func (p *identityProvider) strimzi(options string) string {
	return "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\nsasl.login.callback.handler.class=" + strimziHandler +
		"\nsasl.jaas.config=" + oauthModule + ` required oauth.client.id="app" oauth.client.secret="` + canary + `" oauth.scope="kafka read"` +
		` oauth.token.endpoint.uri="` + p.url + `" oauth.ssl.truststore.location="` + p.caPath + `" oauth.ssl.truststore.type="PEM" ` + options + ";"
}

func TestStrimziOptionsShapeTheTokenRequest(t *testing.T) {
	p := newIdentityProvider(t, time.Hour)
	config := listener{brokers: anyBroker}.config(t, p.strimzi(`oauth.audience="brokers" oauth.max.token.expiry.seconds="1" oauth.username.claim="name"`))
	firstMessage(t, config)
	firstMessage(t, config)
	if audience := p.audience.Load(); audience != "brokers" {
		t.Errorf("asked for the audience %q", audience)
	}
	if issued := p.issued.Load(); issued != 2 {
		t.Errorf("fetched %d tokens, though each may be used for only a second", issued)
	}
	if principal := config.Principal(); principal != "" {
		t.Errorf("guessed the principal %q from a claim that the broker does not use", principal)
	}
}

func TestStrimziChecksTheEndpointsNameUnlessToldNotTo(t *testing.T) {
	p := newIdentityProvider(t, time.Hour)
	p.url = strings.Replace(p.url, "127.0.0.1", "localhost", 1)
	wantOpenError(t, listener{brokers: []string{refusing(t)}}.config(t, p.strimzi("")), "not trusted for that name")

	anyName := p.strimzi(`oauth.ssl.endpoint.identification.algorithm=""`)
	config := listener{brokers: anyBroker}.config(t, anyName)
	wantText(t, firstMessage(t, config), "auth=Bearer ")
	wantText(t, strings.Join(config.Warnings, "\n"), "host name check off")

	untrusted := listener{brokers: []string{refusing(t)}}.config(t, strings.Replace(anyName, p.caPath, "", 1))
	wantOpenError(t, untrusted, "no OAuth token", "oauth.ssl.truststore.location")
}

func TestStrimziOptionsThatCannotBeHonouredAreRefusedByName(t *testing.T) {
	p := newIdentityProvider(t, time.Hour)
	for option, want := range map[string]string{
		"oauth.refresh.token":            "client credentials only",
		"oauth.access.token.location":    "client credentials only",
		"oauth.password.grant.password":  "client credentials only",
		"oauth.client.secrets":           "check its spelling",
		"oauth.max.token.expiry.seconds": "a whole number",
	} {
		_, err := Load(Flags{Brokers: anyBroker, ConfigFile: writeFile(t, p.strimzi(option+"="+canary))})
		wantError(t, err, option+" in sasl.jaas.config", want)
	}
}
