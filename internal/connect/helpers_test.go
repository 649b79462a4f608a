package connect

import (
	"crypto/tls"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// canary is the secret in every test. No message may contain it.
const canary = "hunter2canary"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile[T string | []byte](t *testing.T, content T) string {
	t.Helper()
	path := filepath.ToSlash(filepath.Join(t.TempDir(), "file"))
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, flags Flags) *Config {
	t.Helper()
	config, err := Load(flags)
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, config.String()+strings.Join(config.Warnings, "\n"))
	return config
}

// open connects, and proves that the client works beyond its first request.
func open(t *testing.T, config *Config, extra ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := config.Open(t.Context(), extra...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	if _, err := kadm.NewClient(client).ListGroups(t.Context()); err != nil {
		t.Fatal(err)
	}
	return client
}

func wantOpenError(t *testing.T, config *Config, parts ...string) {
	t.Helper()
	client, err := config.Open(t.Context())
	if err == nil {
		client.Close()
	}
	wantError(t, err, parts...)
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	t.Log(err)
	wantText(t, err.Error(), parts...)
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	if strings.Contains(text, canary) {
		t.Errorf("a secret is printed in %q", text)
	}
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

// listener is one way into Kafka. Where it has SASL, it knows the testbed's PLAIN user.
type listener struct {
	*testbed.Cluster // for set-up
	brokers          []string
	ca               *testbed.Identity
	caPath           string
}

func listen(t *testing.T, kind testbed.Listener) listener {
	t.Helper()
	if testbed.OnApache() {
		kafka := testbed.Kafka(t)
		return listener{kafka, kafka.Apache.Brokers(kind), kafka.Apache.CA, writeFile(t, kafka.Apache.CA.CertPEM)}
	}
	ca := testbed.NewCA()
	var options []kfake.Opt
	if protocol(kind).hasSASL() {
		options = append(options, kfake.EnableSASL(), kfake.Superuser("PLAIN", testbed.PlainUser, testbed.PlainPassword),
			kfake.Superuser("SCRAM-SHA-256", scramUser, scramPassword), kfake.Superuser("SCRAM-SHA-512", scramUser, scramPassword))
	}
	if protocol(kind).hasTLS() {
		server := &tls.Config{Certificates: []tls.Certificate{ca.Issue("broker").TLS()}}
		if kind == testbed.MutualTLS {
			server.ClientAuth, server.ClientCAs = tls.RequireAndVerifyClientCert, ca.Pool()
		}
		options = append(options, kfake.TLS(server))
	}
	kafka := testbed.Fake(t, options...)
	return listener{kafka, kafka.Brokers, ca, writeFile(t, ca.CertPEM)}
}

// config loads a file of these lines.
func (l listener) config(t *testing.T, lines ...string) *Config {
	t.Helper()
	return load(t, Flags{Brokers: l.brokers, ConfigFile: writeFile(t, strings.Join(lines, "\n"))})
}

var plainLogin = "sasl.mechanisms=PLAIN\nsasl.username=" + testbed.PlainUser + "\nsasl.password=" + testbed.PlainPassword

// serve runs handle on each connection to a new port.
func serve(t *testing.T, handle func(net.Conn)) string {
	t.Helper()
	socket := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = socket.Close() })
	go func() {
		for {
			conn, err := socket.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return socket.Addr().String()
}

// silent returns an address that accepts connections and never answers.
func silent(t *testing.T) string {
	return serve(t, func(net.Conn) { <-t.Context().Done() })
}

// refusing returns an address that nobody listens on. It is the near end of a
// connection, so no other test can be given the port in the meantime.
func refusing(t *testing.T) string {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	conn := must(dialer.Dial("tcp", silent(t)))
	t.Cleanup(func() { _ = conn.Close() })
	return conn.LocalAddr().String()
}
