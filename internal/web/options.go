package web

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// DefaultListen is reachable from this machine only.
const DefaultListen = "127.0.0.1:9470"

// The exporters whose series can be added to /metrics.
const (
	KafkaExporter    = "kafka_exporter"
	KafkaLagExporter = "kafka-lag-exporter"
)

// Options says where and how to serve. The zero value serves plain HTTP on DefaultListen.
type Options struct {
	// Listen is host:port. Port 0 takes a free one.
	Listen string
	// WebConfigFile is exporter-toolkit's web config, for TLS and basic auth.
	WebConfigFile string
	// AllowUnauthenticated permits an address other than loopback with no authentication.
	AllowUnauthenticated bool
	// CompatMetrics names the exporters whose series are added: KafkaExporter, KafkaLagExporter.
	CompatMetrics []string
	// ExternalURL is where people reach the server, if that is through a proxy.
	ExternalURL string
	Logger      *slog.Logger
	Version     string
}

// Check reports what would stop the server, as far as can be told without the network.
func (o Options) Check() error {
	_, err := o.resolve()
	return err
}

// exposure is what the options come to.
type exposure struct {
	address  string
	loopback bool
	external *url.URL // nil when none was given
	access
}

func (o Options) resolve() (e exposure, err error) {
	for _, name := range o.CompatMetrics {
		if compatWriters[name] == nil {
			return e, fmt.Errorf("no exporter is called %q: choose %s or %s", name, KafkaExporter, KafkaLagExporter)
		}
	}
	if e.address, e.loopback, err = parseListen(cmp.Or(o.Listen, DefaultListen)); err != nil {
		return e, err
	}
	if e.external, err = parseExternalURL(o.ExternalURL); err != nil {
		return e, err
	}
	if err = validateWebConfig(o.WebConfigFile); err == nil {
		e.access, err = readAccess(o.WebConfigFile)
	}
	if err != nil {
		return e, explainWebConfig(o.WebConfigFile, err)
	}
	if !e.loopback && !e.authenticates() && !o.AllowUnauthenticated {
		return e, fmt.Errorf("anyone who can reach %s could read the lag and mute alerts: "+
			"give --web-config-file a file with basic_auth_users or client_auth_type: RequireAndVerifyClientCert and a client CA, "+
			"or pass --allow-unauthenticated", e.address)
	}
	return e, nil
}

func parseListen(listen string) (address string, loopback bool, err error) {
	host, port, err := net.SplitHostPort(listen)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", false, fmt.Errorf("cannot listen on %q: give a host and a port, such as %s", listen, DefaultListen)
	}
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1" // a resolver could answer anything
	}
	return net.JoinHostPort(host, port), isLoopbackIP(host), nil
}

func isLoopbackIP(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback()
}

func parseExternalURL(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	external, err := url.Parse(text)
	if err != nil || external.Scheme != "http" && external.Scheme != "https" || external.Hostname() == "" || external.User != nil {
		// It is not quoted, as it may hold a password.
		return nil, errors.New("the external URL must be like https://keepup.example.com, with no user or password")
	}
	return external, nil
}

// access is what a web config asks of a client.
type access struct{ tls, passwords, certificates bool }

func (a access) authenticates() bool { return a.passwords || a.certificates }

// readAccess reads the file itself, as the toolkit does not tell what it found there.
func readAccess(path string) (access, error) {
	if path == "" {
		return access{}, nil
	}
	config, err := readWebConfig(path)
	if err != nil {
		return access{}, err
	}
	tls := config.TLSConfig
	return access{
		tls:       tls.IsEnabled(),
		passwords: len(config.Users) > 0,
		// The other policies let in a certificate that anyone can make. So do the system's roots, which stand in for a missing CA.
		certificates: tls.ClientAuth == "RequireAndVerifyClientCert" && tls.ClientCAs+tls.ClientCAsText != "",
	}, nil
}

func explainWebConfig(path string, err error) error {
	if strings.HasPrefix(err.Error(), "crypto/bcrypt") {
		return fmt.Errorf("web config %s: each password in basic_auth_users must be a bcrypt hash, as from `htpasswd -nBC 10 USER`", path)
	}
	return fmt.Errorf("web config %s: %s", path, withoutValues(err.Error()))
}

// withoutValues drops what an error of YAML quotes, which may be a password.
func withoutValues(text string) string { return quotedValue.ReplaceAllString(text, "") }

var quotedValue = regexp.MustCompile("(?s) `.*`")
