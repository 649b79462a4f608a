package connect

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"
)

// explain turns a failure to connect into its cause and its fix. The result
// leaves out the address, so that brokers which fail alike share one line.
func (c *Config) explain(ctx context.Context, address string, reached progress, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, min(probeTimeout, c.patience))
	defer cancel()
	if explained := explainCertificate(err); explained != nil {
		return explained
	}
	switch {
	case reached.stage == dialing:
		return explainDial(err)
	case reached.stage <= greeting && reached.certificateAsked && hungUp(err):
		return c.explainClientCertificate()
	case reached.stage == shakingHands:
		return c.explainHandshake(err)
	case reached.stage == greeting:
		return c.explainGreeting(ctx, address, err)
	case timedOut(err):
		return errors.New("the broker stopped answering: check its load and its log")
	case reached.stage == loggingIn:
		return c.explainLogin(ctx, address, err)
	case c.probeController(ctx, address):
		return errors.New("it is a KRaft controller: use the port of a broker's listener")
	case c.login == nil && hungUp(err):
		if offered := c.probeMechanisms(ctx, address); offered != "" {
			return fmt.Errorf("the listener requires SASL: set security.protocol=%s, sasl.mechanism (it offers %s) and credentials",
				protocolWith(c.tls != nil, true), offered)
		}
	}
	return fmt.Errorf("the first request failed (%w): check security.protocol and the broker's log", err)
}

func explainDial(err error) error {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("the host name does not resolve (%s): check its spelling, your DNS and any VPN", lookup.Err)
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		return errors.New("connection refused: check the port, and that the broker is running")
	}
	if timedOut(err) {
		return errors.New("timed out before a connection was made: check the address, DNS, firewalls and any VPN")
	}
	return fmt.Errorf("%w: check the address and the network", err)
}

func explainCertificate(err error) error {
	if mismatch, ok := errors.AsType[x509.HostnameError](err); ok {
		names := slices.Clone(mismatch.Certificate.DNSNames)
		for _, ip := range mismatch.Certificate.IPAddresses {
			names = append(names, ip.String())
		}
		if len(names) == 0 {
			names = []string{mismatch.Certificate.Subject.CommonName}
		}
		return fmt.Errorf("the broker's certificate is for another host name %q: connect by that name, "+
			"or skip the check with ssl.endpoint.identification.algorithm=none", names)
	}
	rejected, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok {
		return nil
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok {
		return fmt.Errorf("the broker's certificate is invalid (%w): renew it, or check this machine's clock", invalid)
	}
	return fmt.Errorf("the broker's certificate is signed by an unknown CA, %q: give that CA in ssl.truststore.location or ssl.ca.location",
		rejected.UnverifiedCertificates[0].Issuer)
}

func (c *Config) explainClientCertificate() error {
	if subject := c.tls.subject(); subject != "" {
		return fmt.Errorf("the broker does not accept the client certificate %s: use one that is in date and signed by a CA that it trusts", subject)
	}
	return errors.New("the broker requires a client certificate: set ssl.keystore.location, or ssl.certificate.location and ssl.key.location")
}

func (c *Config) explainHandshake(err error) error {
	fix := fmt.Sprintf("set security.protocol=%s, or use the port of a TLS listener", protocolWith(false, c.login != nil))
	if _, notTLS := errors.AsType[tls.RecordHeaderError](err); notTLS || hungUp(err) && !isTLSAlert(err) {
		return errors.New("the listener does not speak TLS: " + fix)
	}
	if timedOut(err) {
		return errors.New("the port is open but silent, so it may not speak TLS: " + fix)
	}
	return fmt.Errorf("the TLS handshake failed (%w): check that the broker offers TLS 1.2 or later with ECDHE ciphers", err)
}

func (c *Config) explainGreeting(ctx context.Context, address string, err error) error {
	if c.tls == nil && c.probeTLS(ctx, address) {
		return fmt.Errorf("the listener requires TLS: set security.protocol=%s", protocolWith(true, c.login != nil))
	}
	const fix = "check that it is a broker's port, and that any proxy or tunnel has a broker behind it"
	if timedOut(err) {
		return errors.New("the port is open but silent: " + fix)
	}
	return errors.New("it does not answer as Kafka: " + fix)
}

func (c *Config) explainLogin(ctx context.Context, address string, err error) error {
	// Apache Kafka names the fault. Other brokers and proxies just hang up.
	if errors.Is(err, kerr.IllegalSaslState) || hungUp(err) && c.probeAnonymous(ctx, address) {
		return fmt.Errorf("the listener does not use SASL: set security.protocol=%s, or use the port of a SASL listener",
			protocolWith(c.tls != nil, false))
	}
	if errors.Is(err, kerr.UnsupportedSaslMechanism) {
		fix := "another"
		if offered := c.probeMechanisms(ctx, address); offered != "" {
			fix = "one of " + offered
		}
		return fmt.Errorf("the listener does not offer the mechanism %s: set sasl.mechanism to %s", c.login.mechanism.Name(), fix)
	}
	reason := strings.TrimPrefix(err.Error(), kerr.SaslAuthenticationFailed.Error()+": ")
	if hungUp(err) {
		reason = "the broker hung up"
	}
	return fmt.Errorf("authentication failed for %s (%s): %s", c.login.description, reason, c.login.advice)
}

func timedOut(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
}

func hungUp(err error) bool {
	_, broken := errors.AsType[*net.OpError](err)
	return broken && !timedOut(err) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// isTLSAlert reports whether the peer refused in TLS's own words. crypto/tls does not export their type.
func isTLSAlert(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "remote error"
}
