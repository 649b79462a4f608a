package keepup_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
)

func ExampleTransform() {
	bill := func(_ context.Context, m keepup.Message[Order]) ([]keepup.Output, error) {
		if m.Tombstone || m.Data.Status != "paid" {
			return nil, nil
		}
		return []keepup.Output{{Topic: "invoices", Key: m.Key, Value: fmt.Appendf(nil, "invoice for order %d", m.Data.ID)}}, nil
	}
	printFirstRecordOf("invoices", keepup.Route{Topic: "orders", Handler: keepup.Transform(keepup.JSON, bill)})
	// Output: invoice for order 7
}

func ExampleHandOff() {
	handle := func(_ context.Context, m keepup.Message[Order]) error {
		if m.Tombstone { // It has no value, so m.Data is empty.
			return nil
		}
		if m.Data.Status == "paid" { // printing its labels takes minutes
			return keepup.HandOff("orders-slow")
		}
		return nil
	}
	printFirstRecordOf("orders-slow", keepup.Route{Topic: "orders", Handler: keepup.Each(keepup.JSON, handle)})
	// Output: {"ID":7,"Status":"paid"}
}

// printFirstRecordOf runs a route on two records, until it has written to a topic.
func printFirstRecordOf(topic string, route keepup.Route) {
	brokers, closeBrokers := brokersWithOrders(`{"ID":7,"Status":"placed"}`, `{"ID":7,"Status":"paid"}`)
	defer closeBrokers()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	// Without ReadCommitted, a reader also gets the records of aborted transactions.
	reader, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(50*time.Millisecond))
	exitOn(err)
	defer reader.Close()
	_, err = kadm.NewClient(reader).CreateTopic(ctx, 1, 1, nil, topic)
	exitOn(err)
	reader.AddConsumeTopics(topic)
	go func() {
		defer stop()
		fmt.Printf("%s\n", reader.PollFetches(ctx).Records()[0].Value)
	}()

	consumer, err := keepup.New(keepup.Config{Brokers: brokers, Group: "billing", Routes: []keepup.Route{route}})
	exitOn(err)
	exitOn(consumer.Run(ctx))
}

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
