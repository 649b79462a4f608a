package outbox

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

// A new topic takes a moment to reach every broker.
const (
	lookupTries = 3
	lookupWait  = 100 * time.Millisecond
)

// firstWithTopicIDs is a version of the metadata request.
const firstWithTopicIDs = 10

// findTopicIDs returns the error of each topic that it could not look up. Those must not be
// produced to: the topic may appear meanwhile, and its records would go out without its id.
func (p *producer) findTopicIDs(ctx context.Context, wave []*row) (faults map[string]error, err error) {
	for try := 1; ; try++ {
		faults, err = p.lookUp(ctx, wave)
		if try == lookupTries || !slices.ContainsFunc(slices.Collect(maps.Values(faults)), kerr.IsRetriable) || !sqlbox.Sleep(ctx, lookupWait) {
			return faults, err
		}
	}
}

func (p *producer) lookUp(ctx context.Context, wave []*row) (map[string]error, error) {
	request, asked := kmsg.NewPtrMetadataRequest(), map[string]bool{}
	for _, r := range wave {
		topic := r.record.Topic
		if _, found := p.topicIDs[topic]; !found && !asked[topic] {
			asked[topic], request.Topics = true, append(request.Topics, kmsg.MetadataRequestTopic{Topic: new(topic)})
		}
	}
	if len(asked) == 0 {
		return nil, nil
	}
	request.AllowAutoTopicCreation = p.client.OptValue(kgo.AllowAutoTopicCreation).(bool)
	response, err := request.RequestWith(ctx, p.client)
	if err != nil {
		return nil, err
	}
	faults := map[string]error{}
	for _, topic := range response.Topics {
		switch {
		case topic.Topic == nil:
		case topic.ErrorCode != 0:
			faults[*topic.Topic] = kerr.ErrorForCode(topic.ErrorCode)
		case topic.TopicID != [16]byte{} || response.Version < firstWithTopicIDs: // a newer broker may yet assign one
			p.topicIDs[*topic.Topic] = topic.TopicID
		}
	}
	return faults, nil
}
