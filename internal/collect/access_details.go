package collect

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/ledger"
)

// checkDeadTopics checks the dead-letter topics that are found by name.
func (s *sweep) checkDeadTopics(ctx context.Context, access *Access, groups []*group) {
	var sources, names []string
	for _, g := range groups {
		sources = append(sources, filter(g.topicsRead(), s.options.Topics.Matches)...)
	}
	sources = slices.Compact(slices.Sorted(slices.Values(sources)))
	for _, source := range sources {
		for _, name := range DeadLetterNames(source) {
			names = append(names, name, ledger.TopicFor(name))
		}
	}
	if len(names) == 0 {
		return
	}
	request := metadataFor(names...)
	request.IncludeTopicAuthorizedOperations = true
	response, err := s.askAny(ctx, request)
	if err != nil {
		access.Errors = append(access.Errors, lag.Error{Message: "dead-letter topics: " + explain(err)})
		return
	}
	answers := map[string]kmsg.MetadataResponseTopic{}
	for _, t := range response.Topics {
		answers[*cmp.Or(t.Topic, new(""))] = t
	}
	for _, source := range sources {
		names := DeadLetterNames(source)
		visible := filter(names, func(name string) bool { return answers[name].ErrorCode == 0 })
		for _, name := range visible {
			if errors.Is(s.tryRead(ctx, name, answers[name]), kerr.TopicAuthorizationFailed) {
				access.Missing = append(access.Missing, MissingACL{"Read", "topic", name, "dead letters are counted with no group or error", true})
			}
			if kept := ledger.TopicFor(name); s.deniesLedger(ctx, kept, answers[kept]) {
				access.Missing = append(access.Missing, MissingACL{"Read", "topic", kept, "outstanding dead letters are not counted, only those that arrive", true})
			}
		}
		// Kafka does not say whether a denied topic exists, so only the usual name is worth suggesting.
		if len(visible) == 0 && answers[names[0]].ErrorCode == kerr.TopicAuthorizationFailed.Code {
			access.Missing = append(access.Missing, MissingACL{"Read", "topic", names[0], "dead letters go unnoticed, if such a topic exists", true})
		}
	}
}

// deniesLedger is true of one that does not exist yet too, if the monitor may not see that.
func (s *sweep) deniesLedger(ctx context.Context, name string, answer kmsg.MetadataResponseTopic) bool {
	return answer.ErrorCode == kerr.TopicAuthorizationFailed.Code ||
		answer.ErrorCode == 0 && errors.Is(s.tryRead(ctx, name, answer), kerr.TopicAuthorizationFailed)
}

// checkTransactionalIDs asks about the id that stands for all of them in an ACL. ACLs are checked before existence.
func (s *sweep) checkTransactionalIDs(ctx context.Context, access *Access) {
	request := kmsg.NewPtrDescribeTransactionsRequest()
	request.TransactionalIDs = []string{"*"}
	response, err := askAside[*kmsg.DescribeTransactionsResponse](ctx, s, request)
	if err != nil {
		return // before Kafka 3.0 no right would help, and a broker that fails is reported already
	}
	for _, state := range response.TransactionStates {
		if state.ErrorCode == kerr.TransactionalIDAuthorizationFailed.Code {
			access.Missing = append(access.Missing, MissingACL{"Describe", "transactional-id", "*", "an open transaction is known only by its producer id", true})
		}
	}
}
