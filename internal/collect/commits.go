package collect

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/lag"
	"github.com/keepup-kafka/keepup/internal/wire"
)

// unbatchedInFlight is how many one-group requests are pipelined to a broker older than Kafka 3.0.
const unbatchedInFlight = 16

// offsetFetchByName stops short of version 10, which names topics by id alone.
type offsetFetchByName struct{ *kmsg.OffsetFetchRequest }

func (offsetFetchByName) MaxVersion() int16 { return 9 }

func (s *sweep) loadCommits(ctx context.Context, broker int32, groups []*group) {
	for _, g := range groups {
		g.commits, g.commitsErr = map[topicPartition]commit{}, errOmitted
	}
	if shared := filter(groups, func(g *group) bool { return g.kind == lag.Share }); len(shared) > 0 {
		s.fetchShareOffsets(ctx, broker, shared)
	}
	groups = filter(groups, func(g *group) bool { return g.kind != lag.Share })
	if len(groups) == 0 || s.fetchOffsets(ctx, broker, groups) {
		return
	}
	for chunk := range slices.Chunk(groups[1:], unbatchedInFlight) {
		var asking sync.WaitGroup
		for _, g := range chunk {
			asking.Go(func() { s.fetchOffsets(ctx, broker, []*group{g}) })
		}
		asking.Wait()
	}
}

// fetchOffsets asks about all the groups, and reports false if an old broker heard only of the first.
func (s *sweep) fetchOffsets(ctx context.Context, broker int32, groups []*group) (batched bool) {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = groups[0].name
	for _, g := range groups {
		wanted := kmsg.NewOffsetFetchRequestGroup()
		wanted.Group = g.name
		request.Groups = append(request.Groups, wanted)
	}
	response, err := ask[*kmsg.OffsetFetchResponse](ctx, s, broker, offsetFetchByName{request})
	if err != nil {
		failCommits(groups, err)
		return true
	}
	if response.Version < 8 {
		g := groups[0]
		g.commitsErr = kerr.ErrorForCode(response.ErrorCode)
		for _, t := range response.Topics {
			for _, p := range t.Partitions {
				g.addCommit(t.Topic, kmsg.OffsetFetchResponseGroupTopicPartition(p))
			}
		}
		return false
	}
	named := byName(groups)
	for _, answer := range response.Groups {
		g := named[answer.Group]
		if g == nil {
			continue
		}
		g.commitsErr = kerr.ErrorForCode(answer.ErrorCode)
		for _, t := range answer.Topics {
			for _, p := range t.Partitions {
				g.addCommit(t.Topic, p)
			}
		}
	}
	return true
}

func (g *group) addCommit(topic string, p kmsg.OffsetFetchResponseGroupTopicPartition) {
	if p.Offset >= 0 || p.ErrorCode != 0 {
		g.commits[topicPartition{topic, p.Partition}] = commit{
			position: lag.Position{Commit: p.Offset, Note: wire.DecodeNote(*cmp.Or(p.Metadata, new("")), p.Offset)},
			err:      kerr.ErrorForCode(p.ErrorCode),
		}
	}
}

func (s *sweep) fetchShareOffsets(ctx context.Context, broker int32, groups []*group) {
	request := kmsg.NewPtrDescribeShareGroupOffsetsRequest()
	for _, g := range groups {
		request.Groups = append(request.Groups, kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: g.name})
	}
	response, err := ask[*kmsg.DescribeShareGroupOffsetsResponse](ctx, s, broker, request)
	if err != nil {
		failCommits(groups, err)
		return
	}
	named := byName(groups)
	for _, answer := range response.Groups {
		g := named[answer.GroupID]
		if g == nil {
			continue
		}
		g.commitsErr = kerr.ErrorForCode(answer.ErrorCode)
		for _, t := range answer.Topics {
			for _, p := range t.Partitions {
				g.commits[topicPartition{t.Topic, p.Partition}] = commit{
					position: lag.Position{Commit: p.StartOffset, Share: true, ShareLag: p.Lag},
					err:      kerr.ErrorForCode(p.ErrorCode),
				}
			}
		}
	}
}

func failCommits(groups []*group, err error) {
	for _, g := range groups {
		g.commitsErr = err
	}
}

func byName(groups []*group) map[string]*group {
	named := make(map[string]*group, len(groups))
	for _, g := range groups {
		named[g.name] = g
	}
	return named
}
