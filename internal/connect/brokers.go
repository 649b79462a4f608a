package connect

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	defaultPort = "9092"
	maxBrokers  = 1000
)

var hostName = regexp.MustCompile(`^[\w.-]+$`)

// chooseBrokers returns the seeds as host:port, and the protocol that their prefixes name, if any.
func chooseBrokers(s *settings, flags Flags) (brokers []string, prefix protocol, err error) {
	given := commandLineBrokers(s, flags)
	if given.value == "" {
		given = s.get(bootstrapServers)
	}
	return parseBrokers(given)
}

// commandLineBrokers returns the list that overrides the file's, which is empty if there is none.
func commandLineBrokers(s *settings, flags Flags) setting {
	given := setting{key: "--brokers", value: strings.Join(flags.Brokers, ",")}
	override := s.values[bootstrapServers]
	if len(flags.Brokers) == 0 && override.layer != fromOverride {
		given = setting{key: "KEEPUP_BROKERS", value: flags.EnvBrokers}
	}
	switch {
	case len(splitList(given.value)) > 0:
		return given
	case override.layer == fromOverride:
		return s.use(override)
	default:
		return setting{}
	}
}

func parseBrokers(given setting) (brokers []string, prefix protocol, err error) {
	entries := splitList(given.value)
	if len(entries) > maxBrokers {
		return nil, "", given.errorf("it has more than %d addresses: a few are enough to find the rest", maxBrokers)
	}
	for _, entry := range entries {
		if listener, rest, found := strings.Cut(entry, "://"); found {
			entry = rest
			if named := protocol(strings.ToUpper(listener)); slices.Contains(protocols, named) {
				if prefix != "" && prefix != named {
					return nil, "", given.errorf("the brokers mix %s:// and %s://: list the listeners of one protocol", prefix, named)
				}
				prefix = named
			}
		}
		address, err := parseAddress(strings.TrimSuffix(entry, "/"))
		if err != nil {
			return nil, "", given.errorf("%s %w", shown(given.value), err)
		}
		if !slices.Contains(brokers, address) {
			brokers = append(brokers, address)
		}
	}
	if len(brokers) == 0 {
		return nil, "", errors.New("no brokers: pass --brokers HOST:PORT, set KEEPUP_BROKERS, " +
			"or give bootstrap.servers in a config file (-F FILE)")
	}
	return brokers, prefix, nil
}

func splitList(list string) []string {
	var entries []string
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimFunc(entry, unicode.IsSpace); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

func parseAddress(entry string) (string, error) {
	if strings.Contains(entry, "#") {
		return "", errors.New("has a comment after it: give the comment a line of its own")
	}
	host, port, err := net.SplitHostPort(entry)
	if err != nil {
		host, port, err = net.SplitHostPort(entry + ":" + defaultPort)
	}
	if _, notIP := netip.ParseAddr(host); err != nil || notIP != nil && !hostName.MatchString(host) {
		return "", errors.New("is not a list of addresses: write HOST:PORT,HOST:PORT without quotes, and IPv6 as [::1]:9092")
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return "", fmt.Errorf("has a bad port: write HOST:PORT with a number from 1 to 65535, usually %s", defaultPort)
	}
	return net.JoinHostPort(host, port), nil
}
