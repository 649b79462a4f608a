package connect

import (
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/youmark/pkcs8"
)

const pemBegin = "-----BEGIN "

var (
	pemBlock = regexp.MustCompile(`(?s)` + pemBegin + `([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----`)

	errDamagedPEM = errors.New("the PEM text is damaged or cut short: give each block whole, from -----BEGIN to -----END, " +
		"and in a config file end each of its lines but the last with a backslash")
	errKeyType = errors.New("the private key is damaged, or is not RSA, ECDSA or Ed25519: use a key of one of those types")
)

func openPEM(text string, access storeAccess) (opened store, err error) {
	blocks, err := decodePEM(text)
	if err != nil {
		return store{}, err
	}
	for _, block := range blocks {
		switch {
		case block.Type == "CERTIFICATE":
			cert, err := x509.ParseCertificate(block.Bytes)
			if err != nil {
				return store{}, fmt.Errorf("certificate %d is invalid (%w): remove or replace it", len(opened.certificates)+1, err)
			}
			opened.certificates = append(opened.certificates, cert)
		case access.wantKeys && strings.HasSuffix(block.Type, "PRIVATE KEY"):
			key, err := decodeKey(block, access.key)
			if err != nil {
				return store{}, err
			}
			opened.keys = append(opened.keys, key)
		}
	}
	return opened, nil
}

// decodePEM needs no line breaks, unlike encoding/pem: a value continued with backslashes has lost them.
func decodePEM(text string) ([]*pem.Block, error) {
	text = strings.ReplaceAll(text, `\n`, "\n") // as typed after -X
	matches := pemBlock.FindAllStringSubmatch(text, -1)
	if len(matches) == 0 || len(matches) != strings.Count(text, pemBegin) {
		return nil, errDamagedPEM
	}
	var blocks []*pem.Block
	for _, match := range matches {
		block, _ := pem.Decode([]byte(match[0]))
		if block == nil {
			der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(match[2]), ""))
			if err != nil {
				return nil, errDamagedPEM
			}
			block = &pem.Block{Type: match[1], Bytes: der}
		}
		blocks = append(blocks, block)
	}
	return blocks, nil
}

func decodeKey(block *pem.Block, password string) (crypto.PrivateKey, error) {
	switch {
	case block.Type == "ENCRYPTED PRIVATE KEY":
		return decryptPKCS8(block.Bytes, password)
	case block.Headers["DEK-Info"] != "":
		der, err := x509.DecryptPEMBlock(block, []byte(password)) //nolint:staticcheck // weak, but such keys are in use
		if err != nil {
			return nil, errKeyPassword
		}
		return parseDecryptedKey(der)
	default:
		return parseKey(block.Bytes)
	}
}

func decryptPKCS8(der []byte, password string) (key crypto.PrivateKey, err error) {
	if password == "" {
		return nil, errKeyPassword
	}
	defer func() {
		if recover() != nil { // the cipher panics on a length that does not fit its blocks
			key, err = nil, errKeyType
		}
	}()
	if plain, ok := decryptTripleDES(der, password); ok {
		return parseDecryptedKey(plain)
	}
	key, _, err = pkcs8.ParsePrivateKey(der, []byte(password))
	switch {
	case err == nil:
		return key, nil
	case strings.Contains(err.Error(), "incorrect password"):
		return nil, errKeyPassword
	default:
		return nil, fmt.Errorf("the key's encryption is not supported (%w): rewrite it with openssl pkcs8 -topk8 -v2 aes256", err)
	}
}

// parseDecryptedKey blames the password, since a wrong one decrypts to noise.
func parseDecryptedKey(der []byte) (crypto.PrivateKey, error) {
	key, err := parseKey(der)
	if err != nil {
		return nil, errKeyPassword
	}
	return key, nil
}

func parseKey(der []byte) (crypto.PrivateKey, error) {
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key, nil
	}
	return nil, errKeyType
}
