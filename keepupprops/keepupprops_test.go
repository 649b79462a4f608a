package keepupprops_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
	"github.com/keepup-kafka/keepup/keepupprops"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func write(t *testing.T, content string) string {
	path := filepath.ToSlash(filepath.Join(t.TempDir(), "file"))
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func secureKafka(t *testing.T) (brokers []string, ca *testbed.Identity) {
	if testbed.OnApache() {
		kafka := testbed.Kafka(t).Apache
		return kafka.Brokers(testbed.SASLOverTLS), kafka.CA
	}
	ca = testbed.NewCA()
	return testbed.Fake(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", testbed.PlainUser, testbed.PlainPassword),
		kfake.TLS(&tls.Config{Certificates: []tls.Certificate{ca.Issue("broker").TLS()}})).Brokers, ca
}

func TestAConsumerConnectsWithAFilesSecurity(t *testing.T) {
	brokers, ca := secureKafka(t)
	file := write(t, strings.Join([]string{
		"\ufeffbootstrap.servers=" + strings.Join(brokers, ","),
		"security.protocol=SASL_SSL",
		"sasl.mechanism=PLAIN",
		"sasl.username=" + testbed.PlainUser,
		"sasl.password=${PASSWORD}",
		"ssl.ca.location=" + write(t, string(ca.CertPEM)),
		"client.id=shipping-1",
	}, "\r\n"))
	connection, err := keepupprops.Load(file, "sasl.password="+testbed.PlainPassword)
	check(t, err)
	client, err := kgo.NewClient(append(connection.Client, kgo.SeedBrokers(connection.Brokers...))...)
	check(t, err)
	defer client.Close()
	if id := client.OptValue(kgo.ClientID); id != "shipping-1" {
		t.Errorf("the client id is %v", id)
	}
	topic := testbed.Name("topic")
	_, err = kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, nil, topic)
	check(t, err)
	check(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte("lamp")}).FirstErr())

	ctx, stop := context.WithTimeout(t.Context(), testbed.Patience)
	defer stop()
	var got string
	consumer, err := keepup.New(keepup.Config{
		Brokers: connection.Brokers, Client: connection.Client, Group: testbed.Name("group"),
		Logger: slog.New(slog.DiscardHandler), DrainTimeout: time.Minute,
		Routes: []keepup.Route{{Topic: topic, Handler: keepup.Each(keepup.Raw, func(_ context.Context, m keepup.Message[[]byte]) error {
			got = string(m.Data)
			stop()
			return nil
		})}},
	})
	check(t, err)
	check(t, consumer.Run(ctx))
	if got != "lamp" {
		t.Errorf("handled %q", got)
	}
}

func TestErrorsNameNoFlagAndNoSecret(t *testing.T) {
	const login = "bootstrap.servers=kafka:9092\nsasl.mechanism=PLAIN\nsasl.username=shop\n"
	for want, c := range map[string]struct{ file, override string }{
		"give bootstrap.servers in the file":                    {"client.id=a", "client.id=b"},
		"override number 1 is not key=value":                    {login, "hunter2"},
		"add security.protocol to the file or with an override": {login, "sasl.password=hunter2"},
		"pass it with an override":                              {login + "sasl.password=${hunter2}", "security.protocol=SASL_SSL"},
	} {
		_, err := keepupprops.Load(write(t, c.file), c.override)
		if err == nil {
			t.Fatalf("want %q, got no error", want)
		}
		if text := err.Error(); !strings.Contains(text, want) || strings.Contains(text, "hunter2") || strings.Contains(text, " -X") {
			t.Errorf("got %q, want %q", text, want)
		}
	}
}

func TestAStartPositionInTheFileIsNotDroppedInSilence(t *testing.T) {
	var logged bytes.Buffer
	log.SetOutput(&logged)
	defer log.SetOutput(os.Stderr)
	for _, file := range []string{
		"bootstrap.servers=kafka:9092\nauto.offset.reset=latest\n",
		"spring:\n  kafka:\n    bootstrap-servers: kafka:9092\n    consumer:\n      auto-offset-reset: latest\n",
	} {
		logged.Reset()
		_, err := keepupprops.Load(write(t, file))
		check(t, err)
		if !strings.Contains(logged.String(), "set StartAt") {
			t.Errorf("logged %q for:\n%s", &logged, file)
		}
	}
}

func ExampleLoad() {
	connection, err := keepupprops.Load("client.properties", "sasl.password="+os.Getenv("KAFKA_PASSWORD"))
	if err != nil {
		log.Fatal(err)
	}
	consumer, err := keepup.New(keepup.Config{
		Brokers: connection.Brokers,
		Client:  connection.Client,
		Group:   "shipping",
		Routes:  []keepup.Route{{Topic: "orders", Handler: keepup.Ignore()}},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := consumer.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
