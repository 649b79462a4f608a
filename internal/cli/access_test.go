package cli_test

import (
	"testing"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

func TestAccessGivesOneCommandForAnOptionalRightOnManyTopics(t *testing.T) {
	kafka := testbed.Secure(t)
	first, second, group := kafka.Topic(1), kafka.Topic(1), testbed.Name("group")
	kafka.Commit(group, first, 0)
	kafka.Commit(group, second, 0)
	user := kafka.User(testbed.DescribeGroup(group), testbed.ReadTopic(first), testbed.ReadTopic(second))

	keepup(t, kafka, "access", "-F", user.ConfigFile()).expect(0, "Optional: DescribeConfigs on 2 topics", "dead letters go unnoticed",
		"--operation DescribeConfigs --topic "+min(first, second)+" --topic "+max(first, second), `--operation Describe --transactional-id '\*'`)
}

func TestAccessToAClusterWithNoGroupNeedsNoOptionalRight(t *testing.T) {
	if testbed.OnApache() {
		t.Skip("the shared cluster has other tests' groups")
	}
	kafka := testbed.Secure(t)
	keepup(t, kafka, "access", "-F", kafka.User(testbed.DescribeCluster()).ConfigFile()).expect(0, "0 groups", "Optional: Describe on transactional-id")
}
