package connect

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// unreadSetting seems to be about security, and is not one that Keepup reads.
type unreadSetting struct {
	label string // where it is, with its key if that is safe to print
	scope scope
	// onlyKafkas is set when no other kind of client or server has such a setting, so that its scope does not matter.
	onlyKafkas bool
	meantKey   string // the key that it is nearest to, if any
	// onlyNarrows is set for a setting that restricts TLS and does not ask for it.
	onlyNarrows bool
}

// These match a key's words, with a dot before each.
var (
	// withoutEffect are settings of a broker, or ones that only tune or select a Java implementation.
	withoutEffect = regexp.MustCompile(`\.listeners?(\.|$)|\.inter\.broker\.|\.sasl\.(enabled\.mechanisms|kerberos\.|oauthbearer\.method|login\..*(refresh|\.ms$))|` +
		`\.ssl\.(protocol|providers?|client\.auth|(key|trust)manager\.|secure\.random\.)`)
	narrowsTLS = regexp.MustCompile(`\.ssl\.(enabled\.protocols|cipher\.suites|curves\.list|sigalgs\.list|crl\.location)$`)
	// relaxesTLS is Node's switch for checking certificates. Whoever turns it off uses TLS.
	relaxesTLS = regexp.MustCompile(`\.(ssl|tls)\.reject\.unauthorized$`)
	// kafkasCredential is a login, a certificate or a store whose key has neither ssl nor sasl in it.
	kafkasCredential = regexp.MustCompile(`\.kafka\.(user|username|password|api\.key|api\.secret|` +
		`((client|trusted)\.)?(ca|cacert|cafile|cert|certfile|certificate|trust\.store|key\.store)(\..*)?)$`)
)

var (
	// securityMarks are found in a key or a value, in lower case, whatever the file's format.
	securityMarks = []string{
		"sasl_ssl", "sasl_plaintext", "saslssl", "loginmodule", "scram-sha-",
		"security.protocol", "security_protocol", "security-protocol", "securityprotocol",
	}
	switchedOff  = []string{"", "false", "no", "off", "0", "none", "plaintext"}
	printableKey = regexp.MustCompile(`^[\w.%>\[\]-]{1,150}$`)
	// securitySection is the heading of a section of an INI or TOML file, such as [kafka.tls].
	securitySection = regexp.MustCompile(`^\[+(.*[._-])?(ssl|tls|sasl)\]+$`)
)

// noteUnread keeps a setting that Keepup does not read if it seems to be about security, and reports whether it did.
// v has the value as it is written, and no key if that must not be printed.
func (s *settings) noteUnread(v setting, words []string, document int) bool {
	if strings.HasSuffix(strings.Join(words, "."), "auto.offset.reset") {
		s.offsetResetPlace = v.place
	}
	unread, isSecurity := classifyUnread(words, strings.ToLower(v.key), strings.ToLower(strings.TrimSpace(v.value)), document)
	if !isSecurity {
		return false
	}
	unread.label = v.place
	if v.value != "" && printableKey.MatchString(v.key) {
		unread.label = v.String()
	}
	if len(s.unread) == maxPrefixed {
		s.err = cmp.Or(s.err, fmt.Errorf("%s: there are more than %d security settings that Keepup does not read: "+
			"give a file with one client's settings", unread.label, maxPrefixed))
		return true
	}
	s.unread = append(s.unread, unread)
	return true
}

func classifyUnread(words []string, key, value string, document int) (unread unreadSetting, isSecurity bool) {
	isSection := securitySection.MatchString(key)
	text := key + " " + value
	hasMark := slices.ContainsFunc(securityMarks, func(mark string) bool { return strings.Contains(text, mark) })
	dotted := "." + strings.Join(words, ".")
	start := slices.IndexFunc(words, func(word string) bool {
		return slices.Contains([]string{"sasl", "jaas", "ssl", "tls", "truststore", "keystore"}, word)
	})
	saysProtocol := strings.HasSuffix(dotted, ".protocol") && (value == "ssl" || strings.HasPrefix(value, "sasl_"))

	switch {
	case value != "" && slices.Contains(switchedOff, value) && !relaxesTLS.MatchString(dotted), value == "" && !hasMark && !isSection:
		return unread, false
	case (start >= 0 || hasMark) && !saysProtocol && withoutEffect.MatchString(dotted):
		return unread, false
	case start >= 0 && narrowsTLS.MatchString(dotted):
		return unreadSetting{scope: scopeOf(words[:start], document), onlyNarrows: true}, true
	}
	if meant, prefix := findMeantKey(words); meant != "" {
		onlyKafkas := meant == "security.protocol" || strings.HasPrefix(meant, "sasl.")
		return unreadSetting{scope: scopeOf(prefix, document), onlyKafkas: onlyKafkas, meantKey: meant}, true
	}
	switch {
	case start >= 0:
		return unreadSetting{scope: scopeOf(words[:start], document), onlyKafkas: hasMark || words[start] == "sasl"}, true
	case hasMark:
		return unreadSetting{onlyKafkas: true}, true
	case saysProtocol, slices.Contains(words, "kafka") && kafkasCredential.MatchString(dotted):
		return unreadSetting{scope: scopeOf(words[:len(words)-1], document)}, true
	default:
		return unread, false
	}
}

func (u unreadSetting) problem() string {
	if u.meantKey != "" {
		return "Keepup does not read that key: write it as " + u.meantKey
	}
	return "Keepup does not read that setting: use Kafka's own keys, such as sasl.jaas.config and ssl.truststore.location"
}

const sayProtocol = "add security.protocol to the file or with -X: SSL, SASL_SSL, SASL_PLAINTEXT, or PLAINTEXT to go without"

// checkUnread refuses to connect with less security than an unread setting may ask for, and warns of the others.
// prefix is the protocol that the brokers' addresses name.
func (s *settings) checkUnread(choice clusterChoice, chosen, prefix protocol) error {
	for _, u := range s.unread {
		if !u.onlyKafkas && !s.isKafkaClient(u.scope) || !choice.covers(u.scope) {
			continue
		}
		meant := keys[u.meantKey].name
		meantIsMissing := u.meantKey != "" && !s.has(meant)
		isStore := meant == trustStore || meant == privateKey || meant == certificate
		switch {
		case u.onlyNarrows && chosen.hasTLS():
			s.warnf("%s is ignored: Keepup uses TLS 1.2 or later with Go's ciphers, and checks no revocation list", u.label)
		case u.onlyNarrows:
		case meantIsMissing && (meant == securityProtocol || isStore && chosen.hasTLS()):
			return fmt.Errorf("%s: %s", u.label, u.problem())
		case !s.has(securityProtocol) && prefix == "":
			return fmt.Errorf("%s seems to ask for security, but %s. Then %s", u.label, u.problem(), sayProtocol)
		default:
			s.warnf("%s is ignored: %s", u.label, u.problem())
		}
	}
	return nil
}

// warnOfUnknownOwners names the TLS settings that were passed over and may yet have been meant for Kafka.
func (s *settings) warnOfUnknownOwners(chosen protocol) {
	const warning = "%s is ignored: nothing shows that its prefix is a Kafka client's. If it is, write the setting with Kafka's own key"
	for _, p := range s.prefixed {
		if s.ownerIsUnknown(p.scope) && !s.has(p.name) {
			s.warnf(warning, p.setting)
		}
	}
	for _, u := range s.unread {
		if s.ownerIsUnknown(u.scope) && !u.onlyKafkas && !chosen.hasTLS() {
			s.warnf(warning, u.label)
		}
	}
}

// checkUnused is for the settings of a feature that the protocol lacks. They may go unused only if someone has said so.
func (s *settings) checkUnused(chosen, prefix protocol, feature string, names ...name) error {
	for _, n := range names {
		v := s.values[n]
		isJavasDefault := n == mechanism && strings.EqualFold(v.value, "GSSAPI")
		switch {
		case v.value == "" || isJavasDefault:
		case s.has(securityProtocol) || prefix == "PLAINTEXT":
			s.warnf("%s is ignored: security.protocol is %s, which has no %s", v, chosen, feature)
			return nil
		default:
			return v.errorf("it is for %s, but security.protocol is not set, so it would go unused: %s", feature, sayProtocol)
		}
	}
	return nil
}
