package collect

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// retryDetailAfter spaces out the requests for a detail that keep failing.
const retryDetailAfter = 30 * time.Second

// loadDetails asks for what a diagnosis needs. The lag is known by now, so nothing
// here can spoil it; what does not answer soon is left for a later sweep.
func (s *sweep) loadDetails(ctx context.Context, groups []*group) {
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout/2)
	defer cancel()
	s.brokers = filter(s.brokers, func(broker int32) bool {
		_, stalled := s.stalled.Load(broker)
		return !stalled
	})
	var loading sync.WaitGroup
	loading.Go(func() { s.loadRetentions(ctx) })
	loading.Go(func() { s.loadCommitRetention(ctx, groups) })
	loading.Go(func() { s.loadTransactions(ctx) })
	loading.Go(func() { s.sampleKeys(ctx) })
	loading.Go(func() { s.countDeadLetters(ctx, groups) })
	loading.Wait()
}

// aside sends a request on franz-go's connection for slow ones. A broker answers a connection's
// requests in turn, so on the usual one a detail that hangs would hold up the next sweep.
type aside struct{ kmsg.Request }

func (aside) Timeout() int32 { return 0 }

// askAside asks any broker that has answered in this sweep.
func askAside[Response kmsg.Response](ctx context.Context, s *sweep, request kmsg.Request) (none Response, err error) {
	if len(s.brokers) == 0 {
		return none, errors.New("no broker answers")
	}
	return ask[Response](ctx, s, s.brokers[rand.N(len(s.brokers))], aside{request})
}

func (s *sweep) addDetails(out *lag.Group, g *group) {
	if g.members != nil {
		out.Detail = &lag.GroupDetail{Members: make([]lag.Owner, len(g.roster)), Assignor: g.assignor, Epoch: g.epoch, Coordinator: g.coordinator}
		if g.memberless() {
			out.Detail.CommitRetentionSeconds = s.commitRetention.seconds
		}
		for i, member := range g.roster {
			out.Detail.Members[i] = *member
		}
		slices.SortFunc(out.Detail.Members, func(a, b lag.Owner) int { return cmp.Compare(a.MemberID, b.MemberID) })
		for _, t := range g.deadTopics {
			out.Detail.DeadLetters = append(out.Detail.DeadLetters, t.report(g.name, s.time))
		}
	}
	details := make([]lag.PartitionDetail, len(g.partitions))
	for i, tp := range g.partitions {
		l := s.logs[tp]
		details[i] = lag.PartitionDetail{
			TopicID: s.topics[tp.topic].idText, TopicSize: len(s.topics[tp.topic].partitions), Offline: errors.Is(l.err, errNoLeader),
			Note: s.noteDetail(g.commits[tp].position.Note), Transaction: l.transaction(), Keys: l.memory.keys,
		}
		if r := s.retentions[topicID{l.topic, l.topicID}]; r != nil {
			details[i].RetentionSeconds = r.seconds
		}
		out.Partitions[i].Detail = &details[i]
	}
}

// idText is a topic id as Kafka's tools print it.
func idText(id [16]byte) string {
	if id == [16]byte{} {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

// noteDetail readies a note for the snapshot, once the lag has been measured with it. Anyone
// who can commit can write one, so its text is made valid.
func (s *sweep) noteDetail(note *wire.Note) *wire.Note {
	if note == nil {
		return nil
	}
	valid := func(text string) string { return wire.Clip(text, len(text)) }
	private := func(text string) string {
		if s.options.RedactKeys {
			return ""
		}
		return valid(text)
	}
	note.Done, note.AppVersion = nil, valid(note.AppVersion)
	if b := note.Blocked; b != nil {
		b.Reason, b.Error = wire.BlockReason(valid(string(b.Reason))), private(b.Error)
	}
	if p := note.Pause; p != nil {
		p.Reason, p.Error = wire.PauseReason(valid(string(p.Reason))), private(p.Error)
	}
	if k := note.HotKey; k != nil {
		k.Key = s.keyText(k.Key)
	}
	return note
}
