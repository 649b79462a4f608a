package dashboard_test

import (
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/lag"
)

func TestHotPartitionShowsItsKeysAndDeadLettersTheirCommands(t *testing.T) {
	t.Parallel()
	g := group("it's $(x)", 2, 300, 1)
	g.Report.Partitions[1].InputRate = new(80.0)
	g.Report.Findings = []diagnose.Finding{{
		Cause: diagnose.HotPartition, Severity: diagnose.Critical, Partitions: []diagnose.Partition{{Topic: "orders", Number: 1}}, Evidence: diagnose.Evidence{},
	}}
	g.Group.Partitions[1].Detail = &lag.PartitionDetail{Keys: &lag.KeySample{
		Time: time.Now(), Records: 200, Keyless: 10, Distinct: 12, TopKey: "<b>sku-1", TopRecords: 150, RunnersUp: []lag.KeyCount{{Key: "sku-2", Records: 15}},
	}}
	g.Group.Detail.DeadLetters = []lag.DeadLetters{
		{Topic: "orders-dlt", Outstanding: &lag.Outstanding{Own: 1200, Unread: 5, OldestSeconds: new(7200.0)}},
		{Topic: "returns-dlt", OutstandingReason: "Read is denied"},
		{Topic: "mixed-dlt", TopError: "Timeout", Outstanding: &lag.Outstanding{Own: 10, Unattributed: 5, OldestSeconds: new(7200.0), UnreadableOffsets: "0:7-9"}},
		{Topic: "own-dlt", Outstanding: &lag.Outstanding{Own: 3, OldestSeconds: new(7200.0)}},
		{Topic: "empty-dlt", Outstanding: &lag.Outstanding{}},
	}
	site := serve(t, newShop(t, g, group("billing", 1)))
	page := open(t, site.group(g.Group.Name))

	page.says(".hot-keys", "Keys of orders/1", "keepup keys --suggest orders")
	page.reads(".bars li", "orders/1 80/s|orders/0 10/s|orders/2 10/s|<b>sku-1 75%|sku-2 7.5%|10 other keys 12.5%|No key 5%")
	page.reads(".letters tbody tr", `orders-dlt 5 offsets not read yet ≥1,200 2h keepup dlt show --group 'it'\''s $(x)' --or-no-group orders-dlt keepup dlt replay --group 'it'\''s $(x)' --or-no-group orders-dlt`+
		`|returns-dlt Unknown: Read is denied ? ? keepup dlt show --group 'it'\''s $(x)' --or-no-group returns-dlt keepup dlt replay --group 'it'\''s $(x)' --or-no-group returns-dlt`+
		`|mixed-dlt Timeout 5 name no group, and may be another's 0:7-9 cannot be read, and can only be discarded 15 2h `+
		`keepup dlt show --group 'it'\''s $(x)' --or-no-group mixed-dlt keepup dlt replay --group 'it'\''s $(x)' --or-no-group mixed-dlt`+
		`|own-dlt 3 2h keepup dlt show --group 'it'\''s $(x)' own-dlt keepup dlt replay --group 'it'\''s $(x)' own-dlt|empty-dlt 0 none`)

	page.visit(site.group("billing"))
	page.says(".partitions", "orders/0")
	page.counts(".letters, .bars", 0)
}
