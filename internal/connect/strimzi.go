package connect

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	strimziHandler         = "io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler"
	strimziExtensionPrefix = "oauth.sasl.extension."
)

var (
	// otherGrants are the options with which Strimzi does not use the client secret, even if there is one.
	otherGrants = regexp.MustCompile(`^oauth\.((access|refresh)\.token(\.location)?|password\.grant\..*)$`)
	// strimziTuning are the options that change neither who the client is nor whom it trusts.
	// A store's type is among them, since its content shows it.
	strimziTuning = regexp.MustCompile(`^oauth\.((connect|read)\.timeout\.seconds|http\.retries|http\.retry\.pause\.millis|config\.id|enable\.metrics|` +
		`include\.accept\.header|access\.token\.is\.jwt|tokens\.not\.jwt|ssl\.secure\.random\.implementation|ssl\.truststore\.type)$`)
	// strimziNaming are the options that take the principal from other claims than sub.
	strimziNaming = regexp.MustCompile(`^oauth\.((fallback\.)?username\.(claim|prefix)|force\.jsonpath\.username\.extraction)$`)
)

// strimziOptions is what Strimzi's JAAS options add to plain client credentials.
type strimziOptions struct {
	parameters       url.Values // for the token request
	longestLifetime  time.Duration
	skipHostCheck    bool
	renamesPrincipal bool
}

// readStrimziOptions refuses, by name, each oauth.* option that Keepup cannot honour.
// Those that are another spelling of a setting are in keys, and have been read.
func readStrimziOptions(s *settings, module jaas) (strimziOptions, error) {
	options := strimziOptions{parameters: url.Values{}}
	for _, key := range slices.Sorted(maps.Keys(module.options)) {
		if !strings.HasPrefix(key, "oauth.") || IsKey(key) || strings.HasPrefix(key, strimziExtensionPrefix) || strimziTuning.MatchString(key) {
			continue
		}
		option := s.use(module.options[key])
		isAssertion := strings.HasPrefix(key, "oauth.client.assertion")
		switch {
		case key == "oauth.client.credentials.grant.type":
			options.parameters.Set("grant_type", option.value)
		case key == "oauth.max.token.expiry.seconds":
			seconds, err := strconv.ParseInt(option.value, 10, 32)
			if err != nil {
				return options, option.errorf("give a whole number of seconds")
			}
			options.longestLifetime = time.Duration(seconds) * time.Second
		case key == "oauth.ssl.endpoint.identification.algorithm":
			options.skipHostCheck = option.value == ""
			if options.skipHostCheck {
				s.warnf("%s turns the token endpoint's host name check off: any certificate from a trusted CA is accepted", option)
			}
		case strimziNaming.MatchString(key):
			options.renamesPrincipal = true
		case isAssertion && s.has(oauthSecret):
			s.warnf("%s is ignored: the client secret is used, as Strimzi does", option)
		case isAssertion || otherGrants.MatchString(key):
			return options, option.errorf("Keepup logs in with client credentials only: remove it, and give oauth.client.id and oauth.client.secret")
		default:
			return options, option.errorf("it is not an option of Strimzi's client that Keepup knows: check its spelling, or remove it")
		}
	}
	if audience := s.get(oauthAudience); audience.value != "" {
		options.parameters.Set("audience", audience.value)
	}
	return options, nil
}
