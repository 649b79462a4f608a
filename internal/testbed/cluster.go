package testbed

import (
	"context"
	"crypto/tls"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// Cluster is one test's handle on Kafka. Tests may share the brokers behind
// it, so each makes its own topics and groups.
type Cluster struct {
	Brokers []string
	Admin   *kadm.Client
	Fake    *kfake.Cluster // nil on Apache Kafka
	Apache  *Apache        // nil on kfake
	CA      *Identity      // set by Secure

	t         testing.TB
	superUser []kgo.Opt
}

// OnApache reports whether this run is against Apache Kafka.
func OnApache() bool {
	switch mode := os.Getenv("KEEPUP_TEST_KAFKA"); mode {
	case "":
		return false
	case "apache":
		return true
	default:
		panic("KEEPUP_TEST_KAFKA is " + mode + ": set it to apache, or unset it for the embedded broker")
	}
}

// NeedApache skips a test in a kfake run, saying what kfake lacks.
func NeedApache(t testing.TB, why string) {
	t.Helper()
	if !OnApache() {
		t.Skipf("runs under make test-kafka: %s", why)
	}
}

var shared struct {
	once   sync.Once
	apache *Apache
	err    error
}

// Main is the TestMain of every package that calls Kafka or Secure.
func Main(m *testing.M) {
	os.Exit(Run(m))
}

// Run runs the tests, then stops the broker that they shared.
func Run(m *testing.M) int {
	code := m.Run()
	if shared.apache != nil {
		shared.apache.Close()
	}
	return code
}

func sharedApache(t testing.TB) *Apache {
	t.Helper()
	shared.once.Do(func() {
		shared.apache, shared.err = StartApache(context.Background(), ApacheOptions{Secure: true, Heap: "1g"})
	})
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	return shared.apache
}

// Kafka returns a plaintext cluster on which the test may do anything.
func Kafka(t testing.TB) *Cluster {
	t.Helper()
	if !OnApache() {
		return Fake(t)
	}
	apache := sharedApache(t)
	return attach(&Cluster{t: t, Apache: apache, Brokers: apache.Brokers(Plaintext)})
}

// Secure returns a cluster whose Brokers want SCRAM-SHA-512 over TLS and enforce ACLs.
func Secure(t testing.TB) *Cluster {
	t.Helper()
	if OnApache() {
		return Kafka(t).Secured()
	}
	ca := NewCA()
	c := newFake(t, kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser("SCRAM-SHA-512", "root", "root-password"),
		kfake.TLS(&tls.Config{Certificates: []tls.Certificate{ca.Issue("broker").TLS()}}))
	c.CA = ca
	c.superUser = []kgo.Opt{
		kgo.DialTLSConfig(&tls.Config{RootCAs: ca.Pool()}),
		kgo.SASL(scram.Auth{User: "root", Pass: "root-password"}.AsSha512Mechanism()),
	}
	return attach(c)
}

// Secured turns a handle on an Apache Kafka cluster that was started as Secure into one such as Secure returns.
func (c *Cluster) Secured() *Cluster {
	c.CA, c.Brokers = c.Apache.CA, c.Apache.Brokers(SASLOverTLS)
	c.superUser = []kgo.Opt{kgo.SeedBrokers(c.Apache.Brokers(Plaintext)...)}
	return c
}

// Fake returns a kfake cluster of three brokers in either mode, for injecting faults.
func Fake(t testing.TB, options ...kfake.Opt) *Cluster {
	t.Helper()
	return attach(newFake(t, options...))
}

// Dedicated starts an Apache Kafka cluster that this test alone uses and may break.
func Dedicated(t testing.TB, options ApacheOptions) *Cluster {
	t.Helper()
	NeedApache(t, "it needs broker processes of its own")
	apache, err := StartApache(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(apache.Close)
	return attach(&Cluster{t: t, Apache: apache, Brokers: apache.Brokers(Plaintext)})
}

func newFake(t testing.TB, options ...kfake.Opt) *Cluster {
	t.Helper()
	fake, err := kfake.NewCluster(append([]kfake.Opt{
		kfake.NumBrokers(3), kfake.GroupMinSessionTimeout(time.Second),
		kfake.BrokerConfigs(map[string]string{"group.consumer.heartbeat.interval.ms": "100"}),
	}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	return &Cluster{t: t, Fake: fake, Brokers: fake.ListenAddrs()}
}

func attach(c *Cluster) *Cluster {
	c.Admin = kadm.NewClient(c.Client())
	return c
}

// Client returns a super user's client, closed when the test ends.
func (c *Cluster) Client(options ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	return c.client(slices.Concat(c.superUser, options))
}

func (c *Cluster) client(options []kgo.Opt) *kgo.Client {
	c.t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(c.Brokers...), kgo.MetadataMinAge(pollInterval)}, options...)...)
	c.check(err)
	c.t.Cleanup(client.Close)
	return client
}

func (c *Cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}
