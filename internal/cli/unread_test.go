//go:build unix

package cli_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/diagnose"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestServePagesForALostReaderUntilThatIsDeclared(t *testing.T) {
	t.Parallel()
	kafka := testbed.Kafka(t)
	s := newServed(t)
	group := testbed.Name("group")
	orders := kafka.Topic(1)
	audit := kafka.Topic(1)
	kafka.Commit(group, orders, 0)
	kafka.Commit(group, audit, 0)
	kafka.Join(group, kgo.ConsumeTopics(orders))
	auditor := kafka.Join(group, kgo.ConsumeTopics(audit))
	s.configure(watching("prod", kafka, group) + "limit: 3s")
	s.start()
	await(s, "/why?group="+group, func(r diagnose.Report) bool { return r.Members != nil && *r.Members == 2 })
	s.settle()

	auditor.Close()
	await(s, "/why?group="+group, func(r diagnose.Report) bool { return r.Members != nil && *r.Members == 1 })
	kafka.Produce(testbed.Records(audit, 0, 50, time.Now())...)
	s.awaitStatus(group, diagnose.Behind)
	testbed.Eventually(t, func() error {
		pages, _ := s.heard()
		if len(pages) == 0 || pages[len(pages)-1].Severity != diagnose.Critical {
			return fmt.Errorf("want a critical page, got %+v", pages)
		}
		return nil
	})
	pages, _ := s.heard()
	page := pages[len(pages)-1]
	if page.Findings[0].Cause != diagnose.UnreadTopic || !strings.Contains(page.Summary, audit) {
		t.Errorf("the page does not name the topic: %+v", page)
	}

	s.stop()
	s.start()
	s.awaitStatus(group, diagnose.Behind)
	s.configure(watching("prod", kafka, group) + "limit: 3s\ngroups: {" + group + ": {ignore_unread: [" + audit + "]}}")
	s.check(s.Signal(syscall.SIGHUP))
	s.awaitStatus(group, diagnose.OK)
	s.settle()
	pages, _ = s.heard()
	if end := pages[len(pages)-1]; end.ID != page.ID || end.Ending != alert.Unwatched {
		t.Errorf("%s ended as %+v", page.ID, end)
	}
}

func TestPartitionsThatAJobNeverReadsAreNotOK(t *testing.T) {
	t.Parallel()
	kafka := testbed.Kafka(t)
	job := testbed.Name("job")
	topic := kafka.Topic(4)
	kafka.Commit(job, topic, 0, 0)
	keepup(t, kafka, "lag", job, "--max", "2m", "--all").expect(0, topic+"/3")

	kafka.Produce(testbed.Records(topic, 3, 50, testbed.Ago(time.Hour))...)
	keepup(t, kafka, "lag", job, "--max", "2m").expect(2, topic+`/3 +unknown`, "--ignore-unread")
	keepup(t, kafka, "lag", job, "--max", "2m", "--ignore-unread", topic+"/2-").expect(0, "1 ok")
	keepup(t, kafka, "lag", job, "--ignore-unread", topic+"/two").expect(2, "orders/2-3")
	keepup(t, kafka, "why", job, "--for", "1s").expect(2, "never committed in "+topic+"/3", "ignore_unread")
	keepup(t, kafka, "why", job, "--for", "1s", "--ignore-unread", topic+"/2-3").expect(0)
}
