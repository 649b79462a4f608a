package connect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

const (
	scramUser     = "scram-user"
	scramPassword = "scram;pass=word"

	// shortPatience is for peers that never answer, where waiting longer would change nothing.
	shortPatience = time.Second
)

// requestLog records the requests that a client writes.
type requestLog struct {
	mu    sync.Mutex
	names []string
}

func (l *requestLog) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.names = append(l.names, kmsg.NameForKey(key))
}

func TestOpenAsksOnlyForMetadata(t *testing.T) {
	kafka := testbed.Kafka(t)
	config := load(t, Flags{Brokers: kafka.Brokers[:1], ConfigFile: writeFile(t, "group.id=payments\nallow.auto.create.topics=true")})
	var log requestLog
	client := must(config.Open(t.Context(), kgo.WithHooks(&log)))
	client.Close()
	if got := slices.Compact(log.names); !slices.Equal(got, []string{"ApiVersions", "Metadata"}) {
		t.Errorf("sent %v", log.names)
	}
	if client.OptValue(kgo.DisableClientMetrics) != true || client.OptValue(kgo.AllowAutoTopicCreation) != false {
		t.Error("the client may send telemetry or create topics")
	}
	if got := config.Principal(); got != "User:ANONYMOUS" {
		t.Errorf("principal %q", got)
	}
}

func TestClientID(t *testing.T) {
	kafka := testbed.Kafka(t)
	plain, named := load(t, Flags{Brokers: kafka.Brokers}), load(t, Flags{Brokers: kafka.Brokers, Properties: []string{"client.id=ops"}})
	for want, client := range map[string]*kgo.Client{"keepup": open(t, plain), "ops": open(t, named), "extra": open(t, named, kgo.ClientID("extra"))} {
		if got := client.OptValue(kgo.ClientID); got != want {
			t.Errorf("client id %v, want %s", got, want)
		}
	}
}

func TestClientOutlivesTheContextOfOpen(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	client := must(load(t, Flags{Brokers: testbed.Kafka(t).Brokers}).Open(ctx))
	defer client.Close()
	cancel()
	if _, err := kadm.NewClient(client).ListGroups(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestOpenStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	config := load(t, Flags{Brokers: []string{serve(t, func(net.Conn) { cancel(); <-t.Context().Done() })}})
	config.patience = time.Hour
	if _, err := config.Open(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestDeadSeedsAreNotWaitedFor(t *testing.T) {
	config := load(t, Flags{Brokers: []string{silent(t), refusing(t), testbed.Kafka(t).Brokers[0]}})
	config.patience = time.Hour
	if seeds := open(t, config).OptValue(kgo.SeedBrokers); fmt.Sprint(seeds) != fmt.Sprint(config.Brokers[2:]) {
		t.Errorf("the client's seeds are %v", seeds)
	}
}

func TestBootstrapThroughAProxy(t *testing.T) {
	target := testbed.Kafka(t).Brokers[0]
	proxy := serve(t, func(conn net.Conn) {
		if broker, err := net.Dial("tcp", target); err == nil {
			defer broker.Close()
			go func() { _, _ = io.Copy(conn, broker) }()
			_, _ = io.Copy(broker, conn)
		}
	})
	if len(open(t, load(t, Flags{Brokers: []string{proxy}})).DiscoveredBrokers()) == 0 {
		t.Error("no brokers discovered")
	}
}

func TestUnreachableAdvertisedListeners(t *testing.T) {
	kafka, dead := testbed.Fake(t), refusing(t)
	kafka.Fake.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.Fake.KeepControl()
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		response.Brokers = []kmsg.MetadataResponseBroker{{NodeID: 1, Host: "127.0.0.1", Port: int32(must(net.ResolveTCPAddr("tcp", dead)).Port)}}
		return response, nil, true
	})
	wantOpenError(t, load(t, Flags{Brokers: kafka.Brokers}), "advertised.listeners", dead+": connection refused")
}

func TestWrongAddress(t *testing.T) {
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	banner := serve(t, func(conn net.Conn) {
		_, _ = conn.Write([]byte("SSH-2.0-server\r\n"))
		_, _ = io.Copy(io.Discard, conn)
	})
	for name, test := range map[string]struct{ address, want string }{
		"DNS":             {"kafka.invalid:9092", "does not resolve"},
		"refused":         {refusing(t), "connection refused"},
		"many refused":    {strings.Join([]string{refusing(t), refusing(t), refusing(t), refusing(t)}, ","), "and 1 more: connection refused"},
		"silent":          {silent(t), "open but silent"},
		"silent over TLS": {"SSL://" + silent(t), "open but silent"},
		"HTTP":            {web.Listener.Addr().String(), "check that it is a broker's port"},
		"SSH":             {banner, "does not answer as Kafka"},
		"hangs up":        {serve(t, func(net.Conn) {}), "does not answer as Kafka"},
	} {
		t.Run(name, func(t *testing.T) {
			config := load(t, Flags{Brokers: []string{test.address}})
			config.dialer.Resolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
				return nil, errors.New("no name server in tests")
			}}
			if strings.Contains(name, "silent") || name == "HTTP" { // a web server waits for the end of a line
				config.patience = shortPatience
			}
			wantOpenError(t, config, config.Brokers[0], test.want)
		})
	}
}

func TestControllerPort(t *testing.T) {
	testbed.NeedApache(t, "kfake has no controller")
	wantOpenError(t, load(t, Flags{Brokers: testbed.Kafka(t).Apache.Brokers("CONTROLLER")}), "KRaft controller")
}

func TestWrongProtocol(t *testing.T) {
	for _, test := range []struct {
		listener     testbed.Listener
		client, want string
	}{
		{testbed.Plaintext, "SSL", "not speak TLS: set security.protocol=PLAINTEXT"},
		{testbed.SASLPlaintext, "SASL_SSL", "not speak TLS: set security.protocol=SASL_PLAINTEXT"},
		{testbed.MutualTLS, "PLAINTEXT", "requires TLS: set security.protocol=SSL"},
		{testbed.SASLOverTLS, "SASL_PLAINTEXT", "requires TLS: set security.protocol=SASL_SSL"},
		{testbed.SASLPlaintext, "PLAINTEXT", "requires SASL: set security.protocol=SASL_PLAINTEXT"},
		{testbed.SASLOverTLS, "SSL", "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512"},
		{testbed.Plaintext, "SASL_PLAINTEXT", "does not use SASL: set security.protocol=PLAINTEXT"},
	} {
		t.Run(test.client+" to "+string(test.listener), func(t *testing.T) {
			kafka := listen(t, test.listener)
			config := kafka.config(t, "security.protocol="+test.client, plainLogin, "ssl.ca.location="+kafka.caPath)
			config.Brokers = config.Brokers[:1]
			if !testbed.OnApache() && strings.Contains(test.want, "not speak") { // kfake waits for more where Kafka hangs up
				config.patience = shortPatience
			}
			wantOpenError(t, config, test.want)
		})
	}
}

func TestPasswordLogins(t *testing.T) {
	kafka := listen(t, testbed.SASLOverTLS)
	for _, test := range []struct {
		mechanism, module, user, password string
		scram                             kadm.ScramMechanism
	}{
		{"PLAIN", plainModule, testbed.PlainUser, testbed.PlainPassword, 0},
		{"SCRAM-SHA-256", scramModule, scramUser, scramPassword, kadm.ScramSha256},
		{"SCRAM-SHA-512", scramModule, scramUser, scramPassword, kadm.ScramSha512},
	} {
		t.Run(test.mechanism, func(t *testing.T) {
			configFor := func(password string) *Config {
				return kafka.config(t, "security.protocol=sasl_ssl", "sasl.mechanism="+strings.ToLower(test.mechanism),
					fmt.Sprintf("sasl.jaas.config=%s required username=%q password=%q;", test.module, test.user, password),
					"ssl.truststore.location="+kafka.caPath)
			}
			config := configFor(test.password)
			if testbed.OnApache() && test.scram != 0 {
				must(kafka.Admin.AlterUserSCRAMs(t.Context(), nil,
					[]kadm.UpsertSCRAM{{User: test.user, Password: test.password, Mechanism: test.scram, Iterations: 4096}}))
				testbed.Eventually(t, func() error {
					client, err := config.Open(t.Context())
					if err == nil {
						client.Close()
					}
					return err
				})
			}
			open(t, config)
			if config.String() != "SASL_SSL, "+test.mechanism+" as "+test.user || config.Principal() != "User:"+test.user {
				t.Errorf("described as %q, %q", config, config.Principal())
			}
			wantOpenError(t, configFor(canary), "authentication failed for "+test.mechanism+" as "+test.user, "password in sasl.jaas.config")
		})
	}
}

func TestWrongMechanism(t *testing.T) {
	isolateAWS(t)
	config := listen(t, testbed.SASLPlaintext).config(t, "security.protocol=SASL_PLAINTEXT", "sasl.mechanism=AWS_MSK_IAM")
	wantOpenError(t, config, "does not offer the mechanism AWS_MSK_IAM", "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512")
}
