// Package connect turns flags and client config files into a connected Kafka client.
//
// It reads the files that people already have, for Java, for librdkafka or for a framework. Any
// value may be a secret, so messages name the key and the line instead.
package connect

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"
)

// Flags is what the user gave.
type Flags struct {
	Brokers     []string // each may be a comma list and carry a SASL_SSL:// style prefix
	ConfigFile  string   // a client config file, for Java, librdkafka or a framework
	Properties  []string // key=value, taken literally, overriding the file
	EnvBrokers  string   // the value of KEEPUP_BROKERS, which yields to the command line but not to the file
	JavaOptions string   // the value of KAFKA_OPTS, which may name a JAAS file
}

// Config is a checked way to reach one cluster.
type Config struct {
	Brokers  []string // host:port
	Warnings []string // what was ignored or is unsafe, for the user to see
	// OffsetResetPlace is where the file sets auto.offset.reset, if it does. That matters only to a consumer.
	OffsetResetPlace string

	protocol    protocol
	clientID    string
	hasClientID bool      // the user chose it
	tls         *tlsSetup // nil without TLS
	login       *login    // nil without SASL

	dialer   net.Dialer
	patience time.Duration
}

// Load reads the flags and every file that they name. It uses no network.
func Load(flags Flags) (*Config, error) {
	s := &settings{values: map[name]setting{}}
	if flags.ConfigFile != "" {
		if err := s.readFile(flags.ConfigFile); err != nil {
			return nil, err
		}
	}
	if err := s.readOverrides(flags.Properties); err != nil {
		return nil, err
	}
	config, err := build(s, flags)
	// An unreadable value comes first: it is the cause of whatever failed after it.
	if err = cmp.Or(s.err, err); err != nil {
		if len(s.warnings) > 0 {
			err = fmt.Errorf("%w\nnote: %s", err, strings.Join(s.warnings, "\nnote: "))
		}
		return nil, err
	}
	config.Warnings = s.warnings
	config.OffsetResetPlace = s.offsetResetPlace
	config.hasClientID = s.has(clientID)
	return config, nil
}

func build(s *settings, flags Flags) (*Config, error) {
	c := &Config{clientID: cmp.Or(s.get(clientID).value, "keepup"), patience: openTimeout}
	prefix, err := c.chooseListener(s, flags)
	if err != nil {
		return nil, err
	}
	if c.protocol.hasSASL() {
		c.login, err = newLogin(s, flags.JavaOptions, c.Brokers)
	} else {
		err = s.checkUnused(c.protocol, prefix, "SASL", jaasConfig, username, password, mechanism, tokenEndpoint, loginHandler, clientHandler)
	}
	if err != nil {
		return nil, err
	}
	if c.protocol.hasTLS() {
		c.tls, err = newTLS(s)
	} else {
		err = s.checkUnused(c.protocol, prefix, "TLS", trustStore, privateKey, certificate)
	}
	return c, err
}

// chooseListener settles the brokers, the protocol, and which of the file's settings hold for them.
// It returns the protocol that the brokers' addresses name, if any.
func (c *Config) chooseListener(s *settings, flags Flags) (prefix protocol, err error) {
	choice, err := s.chooseCluster(flags)
	if err != nil {
		return "", err
	}
	choice = s.withUnresolvedClusters(choice, flags)
	s.usePrefixed(choice)
	if c.Brokers, prefix, err = chooseBrokers(s, flags); err != nil {
		return "", err
	}
	if c.protocol, err = chooseProtocol(s, prefix); err != nil {
		return "", err
	}
	s.warnOfUnknownOwners(c.protocol)
	return prefix, s.checkUnread(choice, c.protocol, prefix)
}

// String describes the connection in one line, without secrets.
func (c *Config) String() string {
	parts := []string{string(c.protocol)}
	if c.login != nil {
		parts = append(parts, c.login.description)
	}
	if subject := c.tls.subject(); subject != "" {
		parts = append(parts, "client certificate "+subject)
	}
	return strings.Join(parts, ", ")
}

// Principal guesses the name that the brokers' ACLs know this client by, or
// returns "". With OAuth it is known once Open has fetched a token.
func (c *Config) Principal() string {
	if c.login == nil {
		return "User:" + cmp.Or(c.tls.subject(), "ANONYMOUS")
	}
	if user := c.login.user(); user != "" {
		return "User:" + user
	}
	return ""
}

type protocol string

var protocols = []protocol{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}

func protocolWith(tls, sasl bool) protocol {
	return protocols[slices.IndexFunc(protocols, func(p protocol) bool { return p.hasTLS() == tls && p.hasSASL() == sasl })]
}

func (p protocol) hasTLS() bool  { return strings.HasSuffix(string(p), "SSL") }
func (p protocol) hasSASL() bool { return strings.HasPrefix(string(p), "SASL") }

// chooseProtocol lets security.protocol win over a broker's prefix, which to Java is only a listener's name.
func chooseProtocol(s *settings, prefix protocol) (protocol, error) {
	given := s.get(securityProtocol)
	if given.value == "" {
		return cmp.Or(prefix, "PLAINTEXT"), nil
	}
	chosen := protocol(strings.ToUpper(given.value))
	if !slices.Contains(protocols, chosen) {
		return "", given.errorf("%s is not a protocol: use PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL", shown(given.value))
	}
	if prefix != "" && prefix != chosen {
		s.warnf("%s is %s, so the brokers' %s:// prefix is ignored", given, chosen, prefix)
	}
	return chosen, nil
}
