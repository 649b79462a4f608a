package demo

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// TestShippingStaysBetweenItsBounds plays five hours of orders against members that each work off one partition.
func TestShippingStaysBetweenItsBounds(t *testing.T) {
	for _, pace := range []float64{1, 0.9} { // a busy machine slows the members
		trade := &tide{capacity: float64(orders.partitions) / bookingTakes.Seconds()}
		f := &feed{topic: orders, lanes: evenLanes(orders, "cus-%d"), rate: trade.rate, value: func(string) any { return nil }}
		backlogs := make([]float64, orders.partitions) // in seconds of work
		least, most := math.Inf(1), 0.0
		for elapsed := time.Duration(0); elapsed < 5*time.Hour; elapsed += produceEvery {
			records, err := f.next(elapsed)
			if err != nil {
				t.Fatal(err)
			}
			for _, record := range records {
				backlogs[orders.partitionOf(string(record.Key))] += bookingTakes.Seconds()
			}
			var total float64
			for i := range backlogs {
				backlogs[i] = max(0, backlogs[i]-pace*produceEvery.Seconds())
				if total += backlogs[i]; elapsed > 5*time.Minute {
					least, most = min(least, backlogs[i]), max(most, backlogs[i])
				}
			}
			trade.backlog.Store(int64(total / bookingTakes.Seconds()))
		}
		// A partition that drained before the others would make its neighbours' members look slow.
		if least < lowBacklog.Seconds()/3 || most > 1.5*highBacklog.Seconds() {
			t.Errorf("at pace %v, a partition's backlog ranged from %.0fs to %.0fs", pace, least, most)
		}
	}
}

func TestBrokerForgetsOldRecordsUnasked(t *testing.T) {
	brief := topic{"brief", 1, time.Millisecond}
	broker, err := startBroker([]topic{brief}, 10*time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	producer, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.DefaultProduceTopic(brief.name))
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	if err := producer.ProduceSync(t.Context(), kgo.StringRecord("old")).FirstErr(); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, func() error {
		if broker.PartitionInfo(brief.name, 0).LogStartOffset == 0 {
			return errors.New("the record is still there")
		}
		return nil
	})
}
