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

// deadTopicSearch is the names under which one dead-letter topic is looked for.
type deadTopicSearch struct {
	names []string // the usual one first
	// lostIfHidden is the price of seeing none of them.
	lostIfHidden string
}

func searchByName(names []string) deadTopicSearch {
	return deadTopicSearch{names, "dead letters go unnoticed, if such a topic exists"}
}

// deadTopicSearches follows the monitor: the usual names for each topic that is read, and each share group's own topic.
func (s *sweep) deadTopicSearches(ctx context.Context, access *Access, groups []*group) (searches []deadTopicSearch) {
	var sources []string
	shareTopics := s.shareDeadTopics(ctx, groups)
	for _, g := range groups {
		reads := filter(g.topicsRead(), s.options.Topics.Matches)
		sources = append(sources, reads...)
		if g.kind != lag.Share {
			continue
		}
		topic, answered := shareTopics[g.name]
		_, denied := s.readDenied.Load(groupSettings(g.name))
		switch {
		case topic != "":
			searches = append(searches, deadTopicSearch{[]string{topic}, "a share group's dead letters are not counted"})
		case denied:
			access.Missing = append(access.Missing, MissingACL{"DescribeConfigs", "group", g.name,
				"a share group's dead letters go unnoticed, unless their topic is dlq. followed by the group's name or a topic's", true})
			searches = append(searches, searchByName(s.likelyShareTopics(g, reads)))
		case !answered:
			access.Errors = append(access.Errors, lag.Error{Group: g.name, Message: "the broker did not say which topic has its dead letters"})
		}
	}
	for _, source := range slices.Compact(slices.Sorted(slices.Values(sources))) {
		searches = append(searches, searchByName(DeadLetterNames(source)))
	}
	return searches
}

// checkDeadTopics checks the dead-letter topics that the monitor finds with no config.
func (s *sweep) checkDeadTopics(ctx context.Context, access *Access, groups []*group) {
	searches := s.deadTopicSearches(ctx, access, groups)
	var names []string
	for _, search := range searches {
		for _, name := range search.names {
			names = append(names, name, ledger.TopicFor(name))
		}
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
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
	named := map[string]bool{} // groups may share a topic
	lacksRead := func(name, lost string) {
		if !named[name] {
			named[name] = true
			access.Missing = append(access.Missing, MissingACL{"Read", "topic", name, lost, true})
		}
	}
	for _, search := range searches {
		visible := filter(search.names, func(name string) bool { return answers[name].ErrorCode == 0 })
		for _, name := range visible {
			if errors.Is(s.tryRead(ctx, name, answers[name]), kerr.TopicAuthorizationFailed) {
				lacksRead(name, "dead letters are counted with no group or error")
			}
			if kept := ledger.TopicFor(name); s.deniesLedger(ctx, kept, answers[kept]) {
				lacksRead(kept, "outstanding dead letters are not counted, only those that arrive")
			}
		}
		// Kafka does not say whether a denied topic exists, so only the usual name is worth suggesting.
		if usual := search.names[0]; len(visible) == 0 && answers[usual].ErrorCode == kerr.TopicAuthorizationFailed.Code {
			lacksRead(usual, search.lostIfHidden)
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
