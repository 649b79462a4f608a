package keepupprom_test

import (
	"database/sql"
	"regexp"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/keepup-kafka/keepup/inbox"
	"github.com/keepup-kafka/keepup/internal/released"
	"github.com/keepup-kafka/keepup/keepupprom"
	"github.com/keepup-kafka/keepup/outbox"
)

func TestReleasedMetrics(t *testing.T) {
	descriptions := make(chan *prometheus.Desc, 100)
	keepupprom.New(keepupprom.Config{Group: "GROUP"}).Describe(descriptions)
	keepupprom.NewOutbox(new(outbox.Outbox[*sql.Tx]), keepupprom.OutboxConfig{}).Describe(descriptions)
	keepupprom.NewInbox(new(inbox.Inbox[*sql.Tx]), keepupprom.InboxConfig{Group: "GROUP"}).Describe(descriptions)
	close(descriptions)
	// A description shows its parts only as text.
	parts := regexp.MustCompile(`fqName: "(\w+)".*constLabels: (\{.*?\}), variableLabels: (\{.*?\})`)
	var lines []string
	for description := range descriptions {
		found := parts.FindStringSubmatch(description.String())
		lines = append(lines, found[1]+" "+found[2]+" "+found[3])
	}
	released.Check(t, "library-metrics", lines)
}
