package connect

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"slices"
	"strings"
)

// tlsSetup is whom the client trusts and who it is.
type tlsSetup struct {
	roots      *x509.CertPool // nil for the system's
	identities []tls.Certificate

	skipHost, skipAll bool
}

func newTLS(s *settings) (_ *tlsSetup, err error) {
	if err := refuseCustomClasses(s.get(engineFactory)); err != nil {
		return nil, err
	}
	// A store's content shows its format. The type matters only when it names one that is not a file of ours.
	for _, storeType := range []setting{s.get(trustStoreType), s.get(keyStoreType)} {
		if !slices.Contains([]string{"", "JKS", "PKCS12", "PEM"}, strings.ToUpper(storeType.value)) {
			return nil, storeType.errorf("%s is not supported: convert the store to JKS, PKCS12 or PEM", shown(storeType.value))
		}
	}
	t := &tlsSetup{}
	if err := t.readChecks(s); err != nil {
		return nil, err
	}
	if t.roots, err = loadRoots(s.get(trustStore), s.get(trustStorePassword)); err != nil {
		return nil, err
	}
	t.identities, err = loadIdentities(s)
	return t, err
}

func (t *tlsSetup) readChecks(s *settings) error {
	switch check := s.get(certificateCheck); strings.ToLower(check.value) {
	case "", "true", "t", "1":
	case "false", "f", "0":
		t.skipAll = true
		s.warnf("%s turns certificate checks off: anyone on the network can pose as the broker", check)
	default:
		return check.errorf("%s is not understood: use true or false", shown(check.value))
	}
	switch check := s.get(hostCheck); strings.ToLower(check.value) {
	case "https":
	case "", "none": // Java's and librdkafka's ways to say off
		if t.skipHost = check.key != ""; t.skipHost {
			s.warnf("%s turns the host name check off: any certificate from a trusted CA is accepted", check)
		}
	default:
		return check.errorf("%s is not understood: use https, or none to skip the host name check", shown(check.value))
	}
	return nil
}

// subject returns the client certificate's distinguished name, or "".
func (t *tlsSetup) subject() string {
	if t == nil || len(t.identities) == 0 {
		return ""
	}
	return distinguishedName(t.identities[0].Leaf)
}

// config returns the settings for one connection. onAsked is called if the broker asks for a certificate.
func (t *tlsSetup) config(host string, onAsked func()) *tls.Config {
	return &tls.Config{
		ServerName:         host,
		InsecureSkipVerify: true, // verify does the checking, because Kafka's clients can skip the host name alone
		VerifyConnection:   func(state tls.ConnectionState) error { return t.verify(host, state.PeerCertificates) },
		GetClientCertificate: func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			onAsked()
			for _, identity := range t.identities {
				if request.SupportsCertificate(&identity) == nil {
					return &identity, nil
				}
			}
			// Like Java, offer none that the broker has ruled out: it may only request one, not require it.
			return &tls.Certificate{}, nil
		},
	}
}

func (t *tlsSetup) verify(host string, chain []*x509.Certificate) error {
	if t.skipAll {
		return nil
	}
	leaf, intermediates := chain[0], x509.NewCertPool()
	for _, cert := range chain[1:] {
		intermediates.AddCert(cert)
	}
	if _, err := leaf.Verify(x509.VerifyOptions{Roots: t.roots, Intermediates: intermediates}); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	if t.skipHost {
		return nil
	}
	// Java and OpenSSL fall back on the common name, and many brokers' certificates rely on it. Go does not.
	if len(leaf.DNSNames) == 0 && net.ParseIP(host) == nil && leaf.Subject.CommonName != "" {
		named := *leaf
		named.DNSNames = []string{leaf.Subject.CommonName}
		leaf = &named
	}
	return leaf.VerifyHostname(host)
}
