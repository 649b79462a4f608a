package connect

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"slices"
	"time"
)

// loadIdentities returns the client's certificates, one for each key in its store.
func loadIdentities(s *settings) ([]tls.Certificate, error) {
	keySource, certSource := s.get(privateKey), s.get(certificate)
	if keySource.value == "" && certSource.value == "" {
		return nil, nil
	}
	if keySource.value == "" { // one PEM file may hold both
		keySource = certSource
	}
	storePass, keyPass := s.get(keyStorePassword).value, s.get(keyPassword).value
	opened, err := openStore(keySource, storeAccess{
		wantKeys: true, store: cmp.Or(storePass, keyPass), key: cmp.Or(keyPass, storePass), storeKey: "ssl.keystore.password",
	})
	if err != nil {
		return nil, err
	}
	if len(opened.keys) == 0 {
		return nil, keySource.errorf("it holds no private key: give the client's key in ssl.key.location or ssl.keystore.location")
	}
	if certSource.value != "" {
		separate, err := openStore(certSource, storeAccess{})
		if err != nil {
			return nil, err
		}
		opened.certificates = append(separate.certificates, opened.certificates...)
	}
	var identities []tls.Certificate
	for _, key := range opened.keys {
		identity, found := identityOf(key, opened.certificates)
		if !found {
			return nil, keySource.errorf("no certificate matches this key: " +
				"give the one issued for it in ssl.certificate.location or ssl.keystore.certificate.chain")
		}
		if expiry := identity.Leaf.NotAfter; time.Now().After(expiry) {
			s.warnf("the client certificate %s expired on %s: renew it", distinguishedName(identity.Leaf), expiry.Format(time.DateOnly))
		}
		identities = append(identities, identity)
	}
	return identities, nil
}

// identityOf finds a key's certificate and its issuers, which stores list in any order.
func identityOf(key crypto.PrivateKey, certs []*x509.Certificate) (identity tls.Certificate, found bool) {
	signer, ok := key.(crypto.Signer)
	if !ok {
		return identity, false
	}
	next := slices.IndexFunc(certs, func(cert *x509.Certificate) bool {
		public, ok := cert.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return ok && public.Equal(signer.Public())
	})
	if next < 0 {
		return identity, false
	}
	identity = tls.Certificate{PrivateKey: key, Leaf: certs[next]}
	for rest := slices.Clone(certs); next >= 0; {
		last := rest[next]
		identity.Certificate = append(identity.Certificate, last.Raw)
		rest = slices.DeleteFunc(rest, last.Equal)
		next = slices.IndexFunc(rest, func(cert *x509.Certificate) bool { return bytes.Equal(cert.RawSubject, last.RawIssuer) })
	}
	return identity, true
}

// distinguishedName keeps the certificate's own order of attributes, as Kafka's principal does and pkix.Name does not.
func distinguishedName(cert *x509.Certificate) string {
	var name pkix.RDNSequence
	if _, err := asn1.Unmarshal(cert.RawSubject, &name); err != nil {
		return cert.Subject.String()
	}
	return name.String()
}
