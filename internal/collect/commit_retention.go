package collect

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const commitRetentionKey = "offsets.retention.minutes"

// loadCommitRetention asks how long the brokers keep the commits of a group with no members. They normally all agree.
func (s *sweep) loadCommitRetention(ctx context.Context, groups []*group) {
	if s.time.Before(s.commitRetention.due) || len(s.brokers) == 0 || !slices.ContainsFunc(groups, (*group).memberless) {
		return
	}
	s.commitRetention.due = s.time.Add(retryDetailAfter)
	broker := s.brokers[0]
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBroker,
		ResourceName: strconv.Itoa(int(broker)),
		ConfigNames:  []string{commitRetentionKey},
	}}
	response, err := ask[*kmsg.DescribeConfigsResponse](ctx, s, broker, aside{request})
	if err != nil {
		return
	}
	s.commitRetention = retention{due: s.time.Add(retentionLifetime)}
	for _, resource := range response.Resources {
		for _, config := range resource.Configs {
			if config.Name != commitRetentionKey || config.Value == nil {
				continue
			}
			if minutes, err := strconv.ParseInt(*config.Value, 10, 32); err == nil {
				s.commitRetention.seconds = new(float64(minutes) * time.Minute.Seconds())
			}
		}
	}
}
