package outbox

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/sqlbox"
)

// Without its topic's id, an inbox would not know a record's outbox id after a hand-off.
func TestARecordCarriesTheIDOfANewTopic(t *testing.T) {
	for name, c := range map[string]struct {
		stale   int   // answers that come from a broker which is behind
		code    int16 // their error; with none, they lack the id
		created bool  // by the relay's asking
		first   error
	}{
		"unknown for a moment": {stale: 1, code: kerr.UnknownTopicOrPartition.Code},
		"leaderless at first":  {stale: 1, code: kerr.LeaderNotAvailable.Code},
		"unknown for long":     {stale: lookupTries, code: kerr.UnknownTopicOrPartition.Code, first: kerr.UnknownTopicOrPartition},
		"denied at first":      {stale: 1, code: kerr.TopicAuthorizationFailed.Code, first: kerr.TopicAuthorizationFailed},
		"created on demand":    {created: true},
		"without an id yet":    {stale: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			topics, options := kfake.SeedTopics(1, "orders"), []kgo.Opt(nil)
			if c.created {
				topics, options = kfake.AllowAutoTopicCreation(), append(options, kgo.AllowAutoTopicCreation())
			}
			broker := kfake.MustCluster(kfake.NumBrokers(1), topics)
			defer broker.Close()
			for range c.stale {
				broker.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
					response := request.ResponseKind().(*kmsg.MetadataResponse)
					response.Topics = []kmsg.MetadataResponseTopic{{Topic: new("orders"), ErrorCode: c.code}}
					return response, nil, len(request.(*kmsg.MetadataRequest).Topics) > 0
				})
			}
			p := openProducer(t, RelayConfig{Brokers: broker.ListenAddrs(), Client: options})
			p.closures.length = 0

			wave := []*row{{id: "id", record: kgo.Record{Topic: "orders"}}}
			if first, second := p.produce(t.Context(), wave)[0], p.produce(t.Context(), wave)[0]; fmt.Sprint(first) != fmt.Sprint(c.first) || second != nil {
				t.Fatalf("got %v and then %v, want %v and then nil", first, second, c.first)
			}
			want := string(sqlbox.IssuedFor("orders", broker.TopicInfo("orders").TopicID, nil))
			for _, r := range readOrders(t, broker) {
				if got := string(r.Headers[len(r.Headers)-1].Value); got != want {
					t.Errorf("issued for %s, want %s", got, want)
				}
			}
		})
	}
}
