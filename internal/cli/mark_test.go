//go:build unix

package cli_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	library "github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/cli"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/history"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestMarkRecordsADeployAndItsCost(t *testing.T) {
	t.Parallel()
	kafka, s := testbed.Kafka(t), newServed(t)
	group, topic := testbed.Name("group"), kafka.Topic(1)
	kafka.Commit(group, topic, 0)
	s.configure(watching("prod", kafka, group))
	s.start()
	s.awaitStatus(group, diagnose.OK)

	mark := func(args ...string) result {
		return keepup(t, nil, append([]string{"mark", "--server", s.url}, args...)...)
	}
	mark("v2", "--group", "misspelt").expect(2, `no watched group matches "misspelt"`)
	mark("v2", "--cluster", "misspelt").expect(2, "the clusters are prod")
	mark("v2", "--time", time.Now().Add(time.Hour).Format(time.RFC3339)).expect(2, "in the future")
	mark("v2", "--group", "").expect(2, "it is empty")
	mark("v2", "--group", "a", "--group", "b").expect(2, "give it once")
	mark("shipping", "v2").expect(2, "as one argument")
	mark("v2", "--group", "group-*").expect(0, "Marked 1 group at .*: "+group+` \(prod\)`)

	cost := func(wanted func(diagnose.Cost) bool) diagnose.Cost {
		return *await(s, "/history/events?kind=deploy", func(got history.EventList) bool {
			return len(got.Events) == 1 && wanted(*got.Events[0].Cost)
		}).Events[0].Cost
	}
	kafka.Produce(testbed.Records(topic, 0, 10, time.Now())...)
	cost(func(c diagnose.Cost) bool {
		return c.PeakLagSeconds != nil && *c.PeakLagSeconds > 3 && c.RecoverSeconds == nil
	})
	kafka.Commit(group, topic, 10)
	if got := cost(func(c diagnose.Cost) bool { return c.RecoverSeconds != nil }); *got.RecoverSeconds < 3 {
		t.Errorf("recovered in %vs from a lag of %vs", *got.RecoverSeconds, *got.PeakLagSeconds)
	}
	mark("v3\x1b[2J", "--json").expect(0, `"text": "v3\\u001b\[2J"`, `"cluster": "prod"`)
}

func TestANewVersionOnTheLibraryMakesAMarker(t *testing.T) {
	t.Parallel()
	kafka, s := testbed.Kafka(t), newServed(t)
	group, topic := testbed.Name("group"), kafka.Topic(1)
	deploy := func(version string, offset int64) {
		consumer, err := library.New(library.Config{
			Brokers: kafka.Brokers, Group: group, AppVersion: version, CommitInterval: 20 * time.Millisecond, Logger: slog.New(slog.DiscardHandler),
			Routes: []library.Route{{Topic: topic, Handler: library.Each(library.Raw, func(context.Context, library.Message[[]byte]) error { return nil })}},
		})
		s.check(err)
		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan error, 1)
		go func() { stopped <- consumer.Run(ctx) }()
		kafka.Produce(testbed.Records(topic, 0, 1, time.Now())...)
		await(s, "/lag?group="+group, func(got map[string]any) bool {
			return strings.Contains(fmt.Sprint(got), fmt.Sprint("committed:", offset))
		})
		stop()
		s.check(<-stopped)
	}
	s.configure(watching("prod", kafka, group))
	s.start()
	deploy("1.0", 1)
	deploy("1.1", 2)
	await(s, "/history/events?kind=deploy", func(got history.EventList) bool { return len(got.Events) == 1 && got.Events[0].Text == "version 1.1" })
}

func TestMarkSaysWhyTheServerCannotBeUsed(t *testing.T) {
	const password = "hunter2"
	s, ca := newServed(t), testbed.NewCA()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, given, _ := r.BasicAuth(); {
		case strings.HasPrefix(r.URL.Path, "/moved"):
			http.Redirect(w, r, "/", http.StatusFound)
		case strings.HasPrefix(r.URL.Path, "/slow"):
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		case given != password:
			w.WriteHeader(http.StatusUnauthorized)
		default:
			fmt.Fprintf(w, `{"events": [{"group": "shipping", "cluster": "%d certificates"}]}`, len(r.TLS.PeerCertificates))
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Issue("server").TLS()}, ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	defer server.Close()
	host, client := server.Listener.Addr().String(), ca.Issue("client")
	env := map[string]string{}
	mark := func(address string, args ...string) result {
		var out bytes.Buffer
		env["KEEPUP_SERVER"] = address
		code := cli.Run(t.Context(), append([]string{"mark", "v2"}, args...), cli.Environment{Stdout: &out, Stderr: &out, Getenv: func(key string) string { return env[key] }})
		if strings.Contains(out.String(), password) {
			t.Errorf("the password is in: %s", &out)
		}
		return result{t, code, out.String(), ""}
	}
	mark("").expect(2, "no server: pass --server")
	mark("https://ops:"+password+"@"+host).expect(2, "--server-ca-file")
	mark(server.URL, "--server-ca-file", s.write("empty.pem", "")).expect(2, "holds no certificate")
	env["KEEPUP_SERVER_CA_FILE"] = s.write("ca.pem", "\ufeff"+strings.ReplaceAll(string(ca.CertPEM), "\n", "\r\n"))
	mark("https://ops:"+password+"@"+host+"/").expect(0, "0 certificates")
	mark("https://ops:"+password+"x@"+host).expect(2, "refused the user name or the password")
	mark("https://ops:1/"+password+"@"+host).expect(2, "not a URL")
	mark(server.URL).expect(2, "wants a login")
	mark(server.URL+"/moved").expect(2, "302 Found")
	mark(server.URL+"/slow", "--server-timeout", "100ms").expect(2, "did not answer within")
	mark(s.hook.URL).expect(2, "not Keepup's")
	mark("https://"+s.hook.Listener.Addr().String()).expect(2, "write http:// in place")
	env["KEEPUP_SERVER_USER"], env["KEEPUP_SERVER_PASSWORD"] = "ops", password
	mark(server.URL, "--server-cert-file", s.write("client.pem", string(client.CertPEM)+string(client.KeyPEM))).expect(0, "1 certificates")
}
