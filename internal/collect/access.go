package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
)

// Access is what a client can reach and see. Its JSON names are a public contract.
type Access struct {
	ClusterID string         `json:"cluster_id"`
	Brokers   []BrokerAccess `json:"brokers"`
	Groups    int            `json:"groups"` // that can be described
	Topics    int            `json:"topics"` // of those groups, that can be described
	Missing   []MissingACL   `json:"missing"`
	Errors    []lag.Error    `json:"errors"` // what could not be checked
}

// BrokerAccess says whether one broker answers at the address that it advertises.
type BrokerAccess struct {
	ID      int32  `json:"id"`
	Address string `json:"address"`
	Error   string `json:"error,omitempty"`
}

// MissingACL is a right that the client lacks, and the price of that.
type MissingACL struct {
	Operation string `json:"operation"`
	Resource  string `json:"resource"` // group, topic, cluster or transactional-id
	Name      string `json:"name"`     // empty when Kafka will not say which topic it is
	Lost      string `json:"lost"`
	// Optional rights cost no lag. They let a sweep notice what is hidden from it, or tell a diagnosis more.
	Optional bool `json:"optional"`
}

// CheckAccess tests each broker, and the ACLs needed for the selected groups and their topics.
func (c *Collector) CheckAccess(ctx context.Context) (*Access, error) {
	s := c.newSweep()
	groups, err := s.loadGroups(ctx)
	if err != nil {
		return nil, err
	}
	groups = filter(groups, (*group).consumes)
	topics := slices.Concat(s.topicsOf(groups), s.options.Topics.Names(), []string{offsetsTopic})
	slices.Sort(topics)
	request := metadataFor(slices.Compact(topics)...)
	request.IncludeTopicAuthorizedOperations = true
	cluster, err := s.askAny(ctx, request)
	if err != nil {
		return nil, err
	}
	access := &Access{ClusterID: *cmp.Or(cluster.ClusterID, new("")), Missing: []MissingACL{}, Errors: s.errors}
	access.Errors = append(access.Errors, s.unmatched(groups, append(s.topicsOf(groups), s.options.Topics.Names()...))...)
	s.checkBrokers(ctx, access, cluster)
	for _, g := range groups {
		access.checkGroup(g)
	}
	for _, t := range cluster.Topics {
		s.checkTopic(ctx, access, t)
	}
	s.checkDeadTopics(ctx, access, groups)
	s.checkTransactionalIDs(ctx, access)
	slices.SortStableFunc(access.Missing, func(a, b MissingACL) int {
		rank := map[bool]int{true: 1}
		return cmp.Or(cmp.Compare(rank[a.Optional], rank[b.Optional]), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Name, b.Name))
	})
	return access, ctx.Err()
}

// metadataWithClusterOperations stops at the last version that reports rights on the cluster.
type metadataWithClusterOperations struct{ *kmsg.MetadataRequest }

func (metadataWithClusterOperations) MaxVersion() int16 { return 10 }

func (s *sweep) checkBrokers(ctx context.Context, access *Access, cluster *kmsg.MetadataResponse) {
	access.Brokers = make([]BrokerAccess, len(cluster.Brokers))
	denied := make([]bool, len(cluster.Brokers))
	var asking sync.WaitGroup
	for i, broker := range cluster.Brokers {
		asking.Go(func() {
			access.Brokers[i] = BrokerAccess{ID: broker.NodeID, Address: fmt.Sprintf("%s:%d", broker.Host, broker.Port)}
			request := metadataFor()
			request.IncludeClusterAuthorizedOperations = true
			response, err := ask[*kmsg.MetadataResponse](ctx, s, broker.NodeID, metadataWithClusterOperations{&request})
			if err != nil {
				access.Brokers[i].Error = explain(err)
				return
			}
			denied[i] = denies(response.AuthorizedOperations, kmsg.ACLOperationDescribe)
		})
	}
	asking.Wait()
	slices.SortFunc(access.Brokers, func(a, b BrokerAccess) int { return cmp.Compare(a.ID, b.ID) })
	if slices.Contains(denied, true) {
		access.Missing = append(access.Missing, MissingACL{"Describe", "cluster", "kafka-cluster",
			"a group that may not be described is left out in silence, unless it is named", true})
	}
}

const operationsNotReported = math.MinInt32 // before Kafka 2.3

func denies(operations int32, operation kmsg.ACLOperation) bool {
	return operations != operationsNotReported && operations&(1<<operation) == 0
}

func (a *Access) checkGroup(g *group) {
	switch err := g.err(); {
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		a.Missing = append(a.Missing, MissingACL{"Describe", "group", g.name, "its lag is unknown", false})
		return
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		a.Missing = append(a.Missing, MissingACL{"Describe", "topic", "",
			fmt.Sprintf("group %q reads it, so that group's members and part of its lag are unknown", g.name), false})
	case err != nil:
		a.Errors = append(a.Errors, lag.Error{Group: g.name, Message: explain(err)})
		return
	case len(g.mentionedTopics()) == 0:
		a.Errors = append(a.Errors, lag.Error{Group: g.name,
			Message: "no commit is visible; Kafka hides those on denied topics, so name its topics with --topic to check them"})
	}
	a.Groups++
}

func (s *sweep) checkTopic(ctx context.Context, access *Access, t kmsg.MetadataResponseTopic) {
	name, err := *cmp.Or(t.Topic, new("")), kerr.ErrorForCode(t.ErrorCode)
	lacks := func(operation, lost string, optional bool) {
		access.Missing = append(access.Missing, MissingACL{operation, "topic", name, lost, optional})
	}
	const lostWithoutRead = "its lag is only estimated, keepup peek cannot show its records, and no hot key or open transaction is named"
	const lostWithoutConfigs = "there is no warning before retention takes unread records"
	denied := errors.Is(err, kerr.TopicAuthorizationFailed)
	switch {
	case name == offsetsTopic:
		if denied {
			lacks("Describe", "a group whose offsets partition has no leader is left out in silence, unless it is named", true)
		}
	case denied:
		lacks("Describe", "its lag is unknown", false)
		lacks("Read", lostWithoutRead, false)
		lacks("DescribeConfigs", lostWithoutConfigs, true)
	case errors.Is(err, kerr.UnknownTopicOrPartition) && !slices.Contains(s.options.Topics.Names(), name):
		// A group may subscribe to a topic before it exists.
	case err != nil:
		access.Errors = append(access.Errors, lag.Error{Message: fmt.Sprintf("topic %q: %s", name, explain(err))})
	default:
		access.Topics++
		if denies(t.AuthorizedOperations, kmsg.ACLOperationDescribeConfigs) {
			lacks("DescribeConfigs", lostWithoutConfigs, true)
		}
		if err := s.tryRead(ctx, name, t); errors.Is(err, kerr.TopicAuthorizationFailed) {
			lacks("Read", lostWithoutRead, false)
		} else if err != nil {
			access.Errors = append(access.Errors, lag.Error{Message: fmt.Sprintf("Read on topic %q: %s", name, explain(err))})
		}
	}
}

func (s *sweep) tryRead(ctx context.Context, name string, t kmsg.MetadataResponseTopic) error {
	if denies(t.AuthorizedOperations, kmsg.ACLOperationRead) {
		return kerr.TopicAuthorizationFailed
	}
	if t.AuthorizedOperations != operationsNotReported || len(t.Partitions) == 0 {
		return nil
	}
	// The broker will not say, so try an offset that no log has: ACLs are checked first.
	p := t.Partitions[0]
	l := &partitionLog{topicPartition: topicPartition{name, p.Partition}, topicID: t.TopicID}
	answers, err := s.fetch(ctx, p.Leader, readUncommitted, []fetchSpec{{l, math.MaxInt64, 1}})
	if err != nil {
		return err
	}
	if err := answerErr(answers[0]); !errors.Is(err, kerr.OffsetOutOfRange) {
		return err
	}
	return nil
}
