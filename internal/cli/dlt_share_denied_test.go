package cli_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/ledger"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// newShareOffice has a share group that has rejected three records, on a cluster with ACLs.
func newShareOffice(t *testing.T, deadLetterTopic func(group string) string) *office {
	testbed.NeedApache(t, "only its brokers write a share group's dead letters")
	o := newOffice(t, testbed.Secure(t), 1)
	o.topic = o.Topic(1) // with no other reader
	o.group = testbed.Name("share")
	o.dlt = deadLetterTopic(o.group)
	o.CreateTopic(o.dlt, 1, "errors.deadletterqueue.group.enable=true")
	o.configureGroup("share.auto.offset.reset=earliest", "errors.deadletterqueue.topic.name="+o.dlt)
	o.orders(3)
	o.acknowledge(o.Client(kgo.ShareGroup(o.group), kgo.ConsumeTopics(o.topic), kgo.FetchMaxWait(100*time.Millisecond)), 3, kgo.AckReject)
	o.watch().await(3, 0, "Offset rejected by client.")
	return o
}

func (o *office) watchAs(user testbed.User) letterWatch {
	options := collect.Options{Groups: lag.Only(o.group), Timeout: time.Minute, Detailed: true, ReadBudget: collect.DefaultReadBudget}
	return letterWatch{o, collect.New(user.Client(collect.ClientOptions(options.Timeout)...), options)}
}

func TestAccessChecksAShareGroupsDeadLetterTopic(t *testing.T) {
	o := newShareOffice(t, func(string) string { return testbed.Name("dlq.rejected") })
	access := func(grants ...testbed.Grant) result {
		user := o.User(append(grants, testbed.DescribeGroup(o.group), testbed.ReadTopic(o.topic))...)
		return keepup(t, o.Cluster, "access", o.group, "-F", user.ConfigFile())
	}
	settings := testbed.Grant{Operation: kmsg.ACLOperationDescribeConfigs, Resource: kmsg.ACLResourceTypeGroup, Name: o.group}
	ledgerTopic := ledger.TopicFor(o.dlt)

	access().expect(0, "--operation DescribeConfigs --group "+o.group)
	access(settings).expect(0, fmt.Sprintf("Read on topic %q. Without it, a share group's dead letters are not counted", o.dlt))
	access(settings, testbed.ReadTopic(o.dlt)).expect(0, "--operation Read --topic "+ledgerTopic)
	granted := access(settings, testbed.ReadTopic(o.dlt), testbed.ReadTopic(ledgerTopic)).expect(0).stdout
	if strings.Contains(granted, "dlq.") {
		t.Errorf("it asks for more:\n%s", granted)
	}
}

func TestShareGroupsLettersWhenItsSettingsAndOriginAreDenied(t *testing.T) {
	o := newShareOffice(t, func(group string) string { return "dlq." + group })
	ledgerTopic := ledger.TopicFor(o.dlt)
	user := o.User(testbed.DescribeGroup(o.group), testbed.DescribeTopic(o.topic), testbed.ReadTopic(o.dlt), testbed.ReadTopic(ledgerTopic))

	o.watchAs(user).await(3, 0, "Offset rejected by client.")

	denied := "Read is denied on"
	o.run("show", "-F", user.ConfigFile()).expect(0, "origin: "+o.topic+"/0 at offset 2", denied)
	o.run("show", "-F", user.ConfigFile(), "--key", "key-1").expect(2, "cannot pick by key", denied)
	o.run("export", "-F", user.ConfigFile()).expect(0, "the record is not filled in", denied)
	o.run("replay", "-F", user.ConfigFile(), "--execute").expect(1, "nothing that can be replayed", denied)
	o.expectRecords(o.topic, 3)
	o.watch().await(3, 0, "Offset rejected by client.")
}
