// Orders is a payments service to copy. For each order event it calls a payment provider, writes a
// ledger row and publishes a receipt, each once however often the event arrives.
//
//	go run ./examples/orders
//	go run ./examples/orders -postgres postgres://localhost/shop -brokers localhost:9092
//	go run ./examples/orders -serve -postgres postgres://localhost/shop -config client.properties -provider https://pay.example.com
//
// Without -serve it runs a trial: it places some orders, refunds one, has Kafka deliver them all again, and counts.
// The files named trial are only for that. Start reading at service.go.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/keepup-kafka/keepup/keepupprops"
)

type options struct {
	serve    bool
	postgres string
	brokers  string
	config   string
	provider string
	listen   string
	orders   int
}

func main() {
	var o options
	flag.BoolVar(&o.serve, "serve", false, "run as a service until SIGTERM, in place of the trial")
	flag.StringVar(&o.postgres, "postgres", "", "PostgreSQL `URL`; put the password in PGPASSWORD (default in the trial: a temporary SQLite file)")
	flag.StringVar(&o.brokers, "brokers", "", "Kafka's host:port `addresses`, with commas between (default in the trial: an embedded broker)")
	flag.StringVar(&o.config, "config", "", "a client.properties `file` with the brokers, TLS and SASL")
	flag.StringVar(&o.provider, "provider", "", "with -serve, the payment provider's `URL`")
	flag.StringVar(&o.listen, "listen", ":8080", "with -serve, the `address` for /livez, /readyz and /metrics")
	flag.IntVar(&o.orders, "orders", 5, "how many orders the trial places")
	flag.Parse()

	// Kubernetes stops a pod with SIGTERM.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if o.serve {
		err = serve(ctx, o)
	} else {
		slog.SetLogLoggerLevel(slog.LevelWarn)
		err = runTrial(ctx, o, os.Stdout)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "orders:", err)
		os.Exit(1)
	}
}

func serve(ctx context.Context, o options) error {
	if o.postgres == "" || o.provider == "" {
		return errors.New("-serve requires -postgres and -provider")
	}
	kafka, err := loadConnection(o)
	if err != nil {
		return err
	}
	db, err := openDatabase(ctx, o.postgres)
	if err != nil {
		return err
	}
	defer db.close()
	s, err := newService(ctx, db, kafka, provider{url: o.provider})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", o.listen)
	if err != nil {
		return fmt.Errorf("check -listen: %w", err)
	}
	return s.run(ctx, listener)
}

func loadConnection(o options) (keepupprops.Connection, error) {
	if o.brokers == "" {
		return keepupprops.Load(o.config)
	}
	return keepupprops.Load(o.config, "bootstrap.servers="+o.brokers)
}
