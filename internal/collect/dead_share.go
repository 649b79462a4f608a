package collect

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
)

const (
	// shareTopicSetting is where a share group tells the brokers to write its dead letters, from Kafka 4.4.
	shareTopicSetting = "errors.deadletterqueue.topic.name"
	// sharePrefix begins the name of such a topic, unless the cluster sets another.
	sharePrefix = "dlq."
)

// shareDeadTopics returns the setting of each share group that answered. It is empty for one that has no such topic.
func (s *sweep) shareDeadTopics(ctx context.Context, groups []*group) map[string]string {
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, g := range groups {
		if _, denied := s.readDenied.Load(groupSettings(g.name)); g.kind == lag.Share && !denied {
			request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{
				ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: g.name, ConfigNames: []string{shareTopicSetting},
			})
		}
	}
	if len(request.Resources) == 0 {
		return nil
	}
	response, err := askAside[*kmsg.DescribeConfigsResponse](ctx, s, request)
	if err != nil {
		return nil
	}
	topics := map[string]string{}
	for _, answer := range response.Resources {
		err := kerr.ErrorForCode(answer.ErrorCode)
		if errors.Is(err, kerr.GroupAuthorizationFailed) {
			s.readDenied.Store(groupSettings(answer.ResourceName), s.time.Add(denialLifetime))
		}
		if err != nil {
			continue
		}
		topics[answer.ResourceName] = ""
		for _, config := range answer.Configs {
			if config.Name == shareTopicSetting && config.Value != nil {
				topics[answer.ResourceName] = *config.Value
			}
		}
	}
	return topics
}

// groupSettings is the key under which a denial of a group's settings is remembered, beside those of topics.
type groupSettings string

// likelyShareTopics stands in for a share group's setting while that cannot be read.
func (s *sweep) likelyShareTopics(g *group, reads []string) []string {
	names := append([]string{sharePrefix + g.name}, s.earlierFootprint(g).DeadLetterTopics...)
	for _, topic := range reads {
		names = append(names, sharePrefix+topic)
	}
	return names
}
