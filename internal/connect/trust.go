package connect

import (
	"crypto/x509"
	"os"
	"path/filepath"
)

// loadRoots returns the certificate authorities that source names, or nil for the system's.
func loadRoots(source, password setting) (*x509.CertPool, error) {
	if source.value == "" || source.value == "probe" { // librdkafka's word for the system's
		return nil, nil
	}
	certs, err := trustedCertificates(source, password)
	if err != nil {
		return nil, err
	}
	if len(certs) == 0 {
		return nil, source.errorf("it holds no certificate: give the certificate of the CA")
	}
	pool := x509.NewCertPool()
	for _, cert := range certs {
		pool.AddCert(cert)
	}
	return pool, nil
}

func trustedCertificates(source, password setting) ([]*x509.Certificate, error) {
	entries, err := os.ReadDir(source.value)
	if source.form != filePath || err != nil {
		opened, err := openStore(source, storeAccess{store: password.value, storeKey: "ssl.truststore.password"})
		return opened.certificates, err
	}
	// librdkafka takes a directory, which also holds files that are not certificates.
	var certs []*x509.Certificate
	for _, entry := range entries {
		if opened, err := openStore(setting{value: filepath.Join(source.value, entry.Name()), form: filePath}, storeAccess{}); err == nil {
			certs = append(certs, opened.certificates...)
		}
	}
	return certs, nil
}
