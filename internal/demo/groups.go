package demo

import (
	"fmt"
	"strings"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
)

// The shop's consumer groups.
const (
	Ledger          = "ledger"
	Recommendations = "recommendations"
	Shipping        = "shipping"
	ShippingKeepup  = "shipping-keepup"
	SearchIndex     = "search-index"
	FraudCheck      = "fraud-check"
	Refunds         = "refunds"
	OrderEmails     = "order-emails"
)

// Group tells a visitor what to look for. The monitor is told only its limit.
type Group struct {
	Name  string `json:"group"`
	Shows string `json:"shows"`
	// Cause is what the monitor should come to find. It is empty for a healthy group.
	Cause diagnose.Cause `json:"cause,omitempty"`
	limit time.Duration
}

// Groups lists every group of the shop.
var Groups = []Group{
	{Ledger, "a poison record blocks one partition", diagnose.StuckPartition, time.Minute},
	{Recommendations, "a flash sale makes one key hot, among 64 partitions", diagnose.HotPartition, 45 * time.Second},
	{Shipping, "a member for every partition, and still too slow", diagnose.PartitionCeiling, 30 * time.Second},
	{ShippingKeepup, "the same handler and topic on Keepup's library: one member keeps up", "", 30 * time.Second},
	{SearchIndex, "rolling deploys under an eager assignor", diagnose.DeployRebalance, time.Minute},
	{FraudCheck, "slow calls outlast the poll interval, so members leave and return", diagnose.RebalanceLoop, 2 * time.Minute},
	{Refunds, "records that cannot succeed go to a dead-letter topic", diagnose.DeadLetters, 2 * time.Minute},
	{OrderEmails, "healthy, with the sawtooth of a commit every 3s", "", 2 * time.Minute},
}

// MonitorConfig is a config file for keepup serve that watches the shop, at a pace that suits a short visit.
func (s *Shop) MonitorConfig() string {
	var file strings.Builder
	fmt.Fprintf(&file, `version: 1
interval: 1s
hold: 15s
clear_hold: 15s
history: {retention: 6h}
clusters: [{name: shop, brokers: %q}]
groups:
`, s.Broker())
	for _, g := range Groups {
		fmt.Fprintf(&file, "  %s: %s\n", g.Name, g.limit)
	}
	return file.String()
}
