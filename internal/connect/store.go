package connect

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

// store is what a JKS, PKCS12 or PEM source holds.
type store struct {
	certificates []*x509.Certificate
	keys         []crypto.PrivateKey
}

// storeAccess is how to unlock a store.
type storeAccess struct {
	wantKeys   bool
	store, key string // passwords
	storeKey   string // the setting that holds the store's password
}

func (a storeAccess) wrongPassword() error {
	return fmt.Errorf("the store's password is wrong or missing: check %s", a.storeKey)
}

var errKeyPassword = errors.New("the private key's password is wrong or missing: check ssl.key.password")

const (
	jksMagic    = "\xfe\xed\xfe\xed"
	derSequence = "\x30"
)

// openStore goes by content, not by ssl.keystore.type: that defaults to JKS, while keytool writes PKCS12.
func openStore(source setting, access storeAccess) (opened store, err error) {
	data := []byte(source.value)
	if source.form == filePath {
		if data, err = readLimited(source.value, maxStoreMiB); err != nil {
			return store{}, source.errorf("%w", err)
		}
	}
	switch {
	case bytes.HasPrefix(data, []byte(jksMagic)):
		opened, err = openJKS(data, access)
	case source.form != filePath || bytes.Contains(data, []byte(pemBegin)):
		opened, err = openPEM(string(data), access)
	case bytes.HasPrefix(data, []byte(derSequence)):
		opened, err = openPKCS12(data, access)
	default:
		err = errors.New("the file is not JKS, PKCS12 or PEM: convert it to one of them, and decode it first if it is base64")
	}
	if err != nil {
		return store{}, source.errorf("%w", err)
	}
	return opened, nil
}

func openJKS(data []byte, access storeAccess) (opened store, err error) {
	jks := keystore.New(keystore.WithOrderedAliases(), keystore.WithCaseExactAliases())
	if err := jks.Load(bytes.NewReader(data), []byte(access.store)); err != nil {
		// The password guards only the digest, which is checked last. Java skips it when there is no password.
		if err.Error() != "got invalid digest" {
			return store{}, fmt.Errorf("the JKS file is damaged (%w): copy it again, as binary", err)
		}
		if access.store != "" {
			return store{}, access.wrongPassword()
		}
	}
	for _, alias := range jks.Aliases() {
		chain, _ := jks.GetPrivateKeyEntryCertificateChain(alias) // none for a trusted certificate
		if trusted, err := jks.GetTrustedCertificateEntry(alias); err == nil {
			chain = append(chain, trusted.Certificate)
		}
		for _, cert := range chain {
			// A copy of Java's cacerts may hold old certificates that Go cannot parse, and no broker needs.
			if parsed, err := x509.ParseCertificate(cert.Content); err == nil {
				opened.certificates = append(opened.certificates, parsed)
			}
		}
		if access.wantKeys && jks.IsPrivateKeyEntry(alias) {
			entry, err := jks.GetPrivateKeyEntry(alias, []byte(access.key))
			if err != nil {
				return store{}, errKeyPassword
			}
			key, err := parseKey(entry.PrivateKey)
			if err != nil {
				return store{}, err
			}
			opened.keys = append(opened.keys, key)
		}
	}
	return opened, nil
}

func openPKCS12(data []byte, access storeAccess) (store, error) {
	// The library reads stores with a key and stores without one by different calls.
	if certs, err := pkcs12.DecodeTrustStore(data, access.store); err == nil {
		return store{certificates: certs}, nil
	}
	key, leaf, issuers, err := pkcs12.DecodeChain(data, access.store)
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return store{}, access.wrongPassword()
	}
	if err != nil {
		return store{}, errors.New("the file is not a PKCS12 store that Keepup can read, which holds one key under the store's password " +
			"or certificates imported by keytool: convert it to PEM with openssl")
	}
	return store{certificates: append([]*x509.Certificate{leaf}, issuers...), keys: []crypto.PrivateKey{key}}, nil
}
