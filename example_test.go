package keepup_test

import (
	"context"
	"fmt"
	"log"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
)

type Order struct {
	ID     int
	Status string
}

func Example() {
	brokers, closeBrokers := brokersWithOrders(`{"ID":7,"Status":"placed"}`, `{"ID":7,"Status":"paid"}`)
	defer closeBrokers()
	ctx, stop := context.WithCancel(context.Background()) // in a service, signal.NotifyContext
	defer stop()

	ship := func(_ context.Context, m keepup.Message[Order]) error {
		if m.Tombstone { // It has no value, so m.Data is empty.
			return nil
		}
		fmt.Println("order", m.Data.ID, m.Data.Status)
		if m.Data.Status == "paid" {
			stop()
		}
		return nil
	}
	consumer, err := keepup.New(keepup.Config{
		Brokers: brokers, Group: "shipping", Concurrency: 256,
		Routes: []keepup.Route{{Topic: "orders", Handler: keepup.Each(keepup.JSON, ship)}},
	})
	if err == nil {
		err = consumer.Run(ctx)
	}
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// order 7 placed
	// order 7 paid
}

func brokersWithOrders(values ...string) (brokers []string, closeBrokers func()) {
	cluster := kfake.MustCluster(kfake.SeedTopics(3, "orders"))
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("orders"))
	if err != nil {
		log.Fatal(err)
	}
	for _, value := range values {
		if err := producer.ProduceSync(context.Background(), kgo.KeyStringRecord("7", value)).FirstErr(); err != nil {
			log.Fatal(err)
		}
	}
	producer.Close()
	return cluster.ListenAddrs(), cluster.Close
}
