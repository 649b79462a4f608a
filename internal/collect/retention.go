package collect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	retentionLifetime  = 10 * time.Minute
	retentionsPerSweep = 500 // a broker builds each topic's whole config to answer
	// longestRetention is where a number starts to mean for ever, as Long.MAX_VALUE does.
	longestRetention = 100 * 365 * 24 * time.Hour
)

// retention is how long a topic keeps its records, or the cluster its commits.
type retention struct {
	seconds *float64 // nil for ever, or when unknown
	due     time.Time
}

func (s *sweep) loadRetentions(ctx context.Context) {
	maps.DeleteFunc(s.retentions, func(_ topicID, r *retention) bool { return s.time.Sub(r.due) > forgetAfter })
	request, asked := kmsg.NewPtrDescribeConfigsRequest(), map[string]*retention{}
	for name, t := range s.topics {
		id := topicID{name, t.id}
		if r := s.retentions[id]; t.err != nil || r != nil && s.time.Before(r.due) || len(asked) == retentionsPerSweep {
			continue
		}
		r := cmp.Or(s.retentions[id], &retention{})
		r.due, s.retentions[id], asked[name] = s.time.Add(retryDetailAfter), r, r
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name, ConfigNames: []string{"retention.ms", "cleanup.policy"},
		})
	}
	if len(asked) == 0 {
		return
	}
	response, err := askAside[*kmsg.DescribeConfigsResponse](ctx, s, request)
	if err != nil {
		return
	}
	for _, answer := range response.Resources {
		r, err := asked[answer.ResourceName], kerr.ErrorForCode(answer.ErrorCode)
		if r != nil && (err == nil || errors.Is(err, kerr.TopicAuthorizationFailed)) {
			r.seconds, r.due = retentionSeconds(answer.Configs), s.time.Add(retentionLifetime)
		}
	}
}

func retentionSeconds(configs []kmsg.DescribeConfigsResponseResourceConfig) (seconds *float64) {
	for _, config := range configs {
		switch value := *cmp.Or(config.Value, new("")); config.Name {
		case "cleanup.policy":
			if !strings.Contains(value, "delete") {
				return nil
			}
		case "retention.ms":
			if millis, err := strconv.ParseInt(value, 10, 64); err == nil && millis >= 0 && millis <= longestRetention.Milliseconds() {
				seconds = new(float64(millis) / 1000)
			}
		}
	}
	return seconds
}
