package connect

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

const keyCanary = "key-" + canary

// stores holds one client identity and its CA in every format, as paths.
type stores struct {
	client                                              *testbed.Identity
	ca, cert, key, encryptedKey, legacyKey              string
	trustJKS, keyJKS, trustPKCS12, keyPKCS12, oldPKCS12 string
	encryptedPEM                                        []byte
}

func newStores(t *testing.T, ca *testbed.Identity) stores {
	client := ca.Issue("app")
	jks := func(fill func(keystore.KeyStore) error) string {
		var file bytes.Buffer
		store := keystore.New()
		if err := fill(store); err != nil {
			t.Fatal(err)
		}
		if err := store.Store(&file, []byte(canary)); err != nil {
			t.Fatal(err)
		}
		return writeFile(t, file.Bytes())
	}
	encrypted := pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: must(pkcs8.MarshalPrivateKey(client.Key, []byte(keyCanary), nil))})
	//nolint:staticcheck // the format under test
	legacy := must(x509.EncryptPEMBlock(rand.Reader, "EC PRIVATE KEY", must(x509.MarshalECPrivateKey(client.Key)), []byte(keyCanary), x509.PEMCipherAES256))
	return stores{
		client: client, ca: writeFile(t, ca.CertPEM), cert: writeFile(t, client.CertPEM), key: writeFile(t, client.KeyPEM),
		encryptedPEM: encrypted, encryptedKey: writeFile(t, encrypted), legacyKey: writeFile(t, pem.EncodeToMemory(legacy)),
		trustPKCS12: writeFile(t, must(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{ca.Cert}, canary))),
		keyPKCS12:   writeFile(t, must(pkcs12.Modern.Encode(client.Key, client.Cert, []*x509.Certificate{ca.Cert}, canary))),
		oldPKCS12:   writeFile(t, must(pkcs12.LegacyRC2.Encode(client.Key, client.Cert, nil, canary))),
		trustJKS: jks(func(store keystore.KeyStore) error {
			return store.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{Certificate: keystore.Certificate{Type: "X.509", Content: ca.Cert.Raw}})
		}),
		keyJKS: jks(func(store keystore.KeyStore) error {
			return store.SetPrivateKeyEntry("app", keystore.PrivateKeyEntry{
				PrivateKey: must(x509.MarshalPKCS8PrivateKey(client.Key)), CertificateChain: []keystore.Certificate{{Type: "X.509", Content: client.Cert.Raw}},
			}, []byte(keyCanary))
		}),
	}
}

func TestMutualTLSWithEveryKindOfStore(t *testing.T) {
	kafka := listen(t, testbed.MutualTLS)
	s := newStores(t, kafka.ca)
	inline := func(text []byte, lineEnd string) string {
		return strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", lineEnd)
	}
	const trustPass, storePass, keyPass = "ssl.truststore.password=" + canary, "ssl.keystore.password=" + canary, "ssl.key.password=" + keyCanary
	for name, lines := range map[string][]string{
		"JKS":                     {"ssl.truststore.location=" + s.trustJKS, trustPass, "ssl.keystore.location=" + s.keyJKS, storePass, keyPass},
		"JKS with no password":    {"ssl.truststore.location=" + s.trustJKS, "ssl.keystore.type=pkcs12", "ssl.keystore.location=" + s.oldPKCS12, storePass},
		"PKCS12 called JKS":       {"ssl.truststore.type=JKS", "ssl.truststore.location=" + s.trustPKCS12, trustPass, "ssl.keystore.location=" + s.keyPKCS12, storePass},
		"one PKCS12 for both":     {"ssl.truststore.location=" + s.keyPKCS12, trustPass, "ssl.keystore.location=" + s.keyPKCS12, storePass},
		"librdkafka":              {"ssl.ca.location=" + s.ca, "ssl.certificate.location=" + s.cert, "ssl.key.location=" + s.key},
		"CA directory, encrypted": {"ssl.ca.location=" + filepath.Dir(s.ca), "ssl.certificate.location=" + s.cert, "ssl.key.location=" + s.encryptedKey, keyPass},
		"legacy encryption":       {"ssl.ca.location=" + s.ca, "ssl.certificate.location=" + s.cert, "ssl.key.location=" + s.legacyKey, keyPass},
		"one PEM, CA first, CRLF": {
			"ssl.truststore.location=" + s.ca, keyPass,
			"ssl.keystore.location=" + writeFile(t, inline(bytes.Join([][]byte{kafka.ca.CertPEM, s.encryptedPEM, s.client.CertPEM}, nil), "\r\n")),
		},
		"inline, continued": {
			"ssl.truststore.certificates=" + inline(kafka.ca.CertPEM, " \\\n  "), keyPass,
			"ssl.keystore.certificate.chain=" + inline(s.client.CertPEM, "\\\n"), "ssl.keystore.key=" + inline(s.encryptedPEM, "\\n\\\n"),
		},
		"inline librdkafka": {
			"ssl.ca.pem=" + inline(kafka.ca.CertPEM, `\n`), "ssl.certificate.pem=" + inline(s.client.CertPEM, `\n`), "ssl.key.pem=" + inline(s.client.KeyPEM, `\n`),
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := kafka.config(t, append(lines, "security.protocol=SSL")...)
			open(t, config)
			if config.String() != "SSL, client certificate CN=app" || config.Principal() != "User:CN=app" || len(config.Warnings) > 0 {
				t.Errorf("described as %q, %q, %q", config, config.Principal(), config.Warnings)
			}
		})
	}
}

func TestStoresMadeByKeytool(t *testing.T) {
	testbed.NeedApache(t, "keytool comes with Java")
	kafka, dir := listen(t, testbed.MutualTLS), t.TempDir()
	keytool := func(args string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "keytool", strings.Fields(args+" -noprompt -J-XX:TieredStopAtLevel=1")...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("keytool %s: %v\n%s", args, err, out)
		}
	}
	const inKeyStore = " -alias app -keystore key.PKCS12 -storepass " + canary
	keytool("-genkeypair -keyalg RSA -dname O=Acme,CN=app,OU=Ops" + inKeyStore)
	keytool("-certreq -file request" + inKeyStore)
	block, _ := pem.Decode(must(os.ReadFile(filepath.Join(dir, "request"))))
	request := must(x509.ParseCertificateRequest(block.Bytes))
	template := &x509.Certificate{RawSubject: request.RawSubject, NotBefore: kafka.ca.Cert.NotBefore, NotAfter: kafka.ca.Cert.NotAfter}
	signed := must(x509.CreateCertificate(rand.Reader, template, kafka.ca.Cert, request.PublicKey, kafka.ca.Key))
	keytool("-importcert -alias ca -keystore key.PKCS12 -storepass " + canary + " -file " + kafka.caPath)
	keytool("-importcert -file " + writeFile(t, signed) + inKeyStore)
	keytool("-importkeystore -srckeystore key.PKCS12 -srcstorepass " + canary + " -destkeystore key.JKS -deststoretype JKS -deststorepass " + canary)

	for _, format := range []string{"JKS", "PKCS12"} {
		keytool("-importcert -keystore trust." + format + " -storetype " + format + " -storepass " + canary + " -file " + kafka.caPath)
		for _, trust := range []string{"trust.", "key."} {
			config := kafka.config(t, "security.protocol=SSL", "ssl.truststore.password="+canary, "ssl.keystore.password="+canary,
				"ssl.truststore.location="+filepath.ToSlash(filepath.Join(dir, trust+format)),
				"ssl.keystore.location="+filepath.ToSlash(filepath.Join(dir, "key."+format)))
			kafka.wantPrincipal(t, config)
		}
	}
}

// wantPrincipal connects, and on Apache Kafka proves that an ACL for Principal applies to the client.
func (l listener) wantPrincipal(t *testing.T, config *Config) {
	t.Helper()
	admin := kadm.NewClient(open(t, config))
	if !testbed.OnApache() {
		return
	}
	topic := l.Topic(1)
	must(l.Admin.CreateACLs(t.Context(), kadm.NewACLs().Allow(config.Principal()).Topics(topic).
		ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpDescribe)))
	testbed.Eventually(t, func() error {
		_, err := admin.ListEndOffsets(t.Context(), topic)
		return err
	})
}

// A throwaway key from openssl pkcs8 -topk8 -v1 PBE-SHA1-3DES, which no Go library writes.
func TestTripleDESKey(t *testing.T) {
	const (
		encrypted = "MFgwHAYKKoZIhvcNAQwBAzAOBAi5fjN75stodAICCAAEOMh1+di+2VCsAfYFjAy4H2FBhrijXql1qkhasOyvoxbh+0tHLrQckJxZPVojYctUE9qim1Lmez6y"
		public    = "MCowBQYDK2VwAyEAx0LulinAR0axuBiiSizQRNGTnZlxxF0EFXsvhGEr0FU="
	)
	der := must(base64.StdEncoding.DecodeString(encrypted))
	key := must(decryptPKCS8(der, keyCanary)).(crypto.Signer)
	if got := base64.StdEncoding.EncodeToString(must(x509.MarshalPKIXPublicKey(key.Public()))); got != public {
		t.Errorf("public key %s", got)
	}
	_, err := decryptPKCS8(der, canary)
	wantError(t, err, "ssl.key.password")
}

func TestUnusableStores(t *testing.T) {
	s := newStores(t, testbed.NewCA())
	const wrong = "wrong-" + canary
	for name, test := range map[string]struct{ lines, want string }{
		"JKS password":        {"ssl.truststore.location=" + s.trustJKS + " ssl.truststore.password=" + wrong, "check ssl.truststore.password"},
		"PKCS12 password":     {"ssl.keystore.location=" + s.keyPKCS12, "check ssl.keystore.password"},
		"JKS key password":    {"ssl.keystore.location=" + s.keyJKS + " ssl.keystore.password=" + canary, "check ssl.key.password"},
		"PEM key password":    {"ssl.key.location=" + s.encryptedKey + " ssl.key.password=" + wrong, "check ssl.key.password"},
		"no PEM password":     {"ssl.key.location=" + s.encryptedKey, "check ssl.key.password"},
		"legacy password":     {"ssl.key.location=" + s.legacyKey + " ssl.key.password=" + wrong, "check ssl.key.password"},
		"another's key":       {"ssl.key.location=" + s.key + " ssl.certificate.location=" + s.ca, "no certificate matches"},
		"no key":              {"ssl.certificate.location=" + s.cert, "no private key"},
		"trust store as key":  {"ssl.keystore.location=" + s.trustPKCS12 + " ssl.keystore.password=" + canary, "no private key"},
		"key as CA":           {"ssl.ca.location=" + s.key, "holds no certificate"},
		"cut PEM":             {"ssl.ca.location=" + writeFile(t, s.client.CertPEM[:200]), "cut short"},
		"cut JKS":             {"ssl.truststore.location=" + writeFile(t, must(os.ReadFile(s.trustJKS))[:100]), "damaged"},
		"not a store":         {"ssl.truststore.location=" + writeFile(t, canary), "not JKS, PKCS12 or PEM"},
		"DER":                 {"ssl.truststore.location=" + writeFile(t, s.client.Cert.Raw), "convert it to PEM"},
		"past the size limit": {"ssl.truststore.location=" + writeFile(t, make([]byte, maxStoreMiB<<20+1)), "limit of 4 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Load(Flags{Brokers: []string{"SSL://kafka.test"}, Properties: strings.Fields(test.lines)})
			wantError(t, err, test.want)
		})
	}
}

func TestCertificateFailures(t *testing.T) {
	kafka := listen(t, testbed.MutualTLS)
	own, foreign := newStores(t, kafka.ca), newStores(t, testbed.NewCA())
	const ssl, skipHost, skipAll = "security.protocol=SSL", "ssl.endpoint.identification.algorithm=", "enable.ssl.certificate.verification=false"
	identity := func(s stores) string { return "ssl.certificate.location=" + s.cert + "\nssl.key.location=" + s.key }
	trust := func(s stores) string { return "ssl.ca.location=" + s.ca }

	wantOpenError(t, kafka.config(t, ssl, trust(own)), "requires a client certificate")
	wantOpenError(t, kafka.config(t, ssl, trust(own), identity(foreign)), "does not accept the client certificate CN=app")
	wantOpenError(t, kafka.config(t, ssl, identity(own)), `unknown CA, "CN=testbed CA"`)
	wantOpenError(t, kafka.config(t, ssl, trust(foreign), identity(own), skipHost), "unknown CA")

	unchecked := kafka.config(t, ssl, identity(own), skipAll)
	open(t, unchecked)
	wantText(t, strings.Join(unchecked.Warnings, ""), "certificate checks off")

	kafka.brokers = []string{strings.Replace(kafka.brokers[0], "127.0.0.1", "localhost", 1)}
	wantOpenError(t, kafka.config(t, ssl, trust(own), identity(own)), "another host name", `"127.0.0.1"`)
	for _, off := range []string{"", "none"} {
		config := kafka.config(t, ssl, trust(own), identity(own), skipHost+off)
		open(t, config)
		wantText(t, strings.Join(config.Warnings, ""), "host name check off")
	}
}

func TestBrokerCertificateChecks(t *testing.T) {
	ca := testbed.NewCA()
	setup := &tlsSetup{roots: ca.Pool()}
	verify := func(host string, notAfter time.Time, names ...string) error {
		template := &x509.Certificate{Subject: pkix.Name{CommonName: "kafka.test"}, DNSNames: names, NotAfter: notAfter}
		der := must(x509.CreateCertificate(rand.Reader, template, ca.Cert, ca.Key.Public(), ca.Key))
		return explainCertificate(setup.verify(host, []*x509.Certificate{must(x509.ParseCertificate(der))}))
	}
	if err := verify("kafka.test", ca.Cert.NotAfter); err != nil {
		t.Errorf("a certificate with only a common name: %v", err)
	}
	wantError(t, verify("other.test", ca.Cert.NotAfter), `another host name ["kafka.test"]`)
	wantError(t, verify("kafka.test", ca.Cert.NotAfter, "other.test"), `another host name ["other.test"]`)
	wantError(t, verify("kafka.test", ca.Cert.NotBefore), "expired", "renew it")
}
