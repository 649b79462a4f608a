//go:build linux

package faults_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/keepup-kafka/keepup/internal/alert"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

var everyBroker = []int32{1, 2, 3}

func (s *shop) coordinator(group string) (id int32) {
	testbed.Eventually(s.t, func() error {
		// A new client, as an old one answers from its cache.
		client := s.kafka.Client()
		defer client.Close()
		found := kadm.NewClient(client).FindGroupCoordinators(s.t.Context(), group)[group]
		id = found.NodeID
		return found.Err
	})
	return id
}

func (s *shop) kill(ids ...int32) {
	for _, id := range ids {
		s.kafka.Apache.Node(id).Kill()
	}
}

// restart starts them side by side, as none comes up without a majority.
func (s *shop) restart(ids ...int32) {
	errs := make([]error, len(ids))
	var starting sync.WaitGroup
	for i, id := range ids {
		starting.Go(func() { errs[i] = s.kafka.Apache.Restart(s.t.Context(), id) })
	}
	starting.Wait()
	must(s.t, errors.Join(errs...))
}

func (s *shop) signal(signal syscall.Signal, ids ...int32) {
	for _, id := range ids {
		must(s.t, s.kafka.Apache.Node(id).Signal(signal))
	}
}

// eachPartition waits until check passes for all, those of the offsets topic too.
func (s *shop) eachPartition(check func(kadm.PartitionDetail) error) {
	s.t.Helper()
	testbed.Eventually(s.t, func() error {
		time.Sleep(interval / 5)
		client := s.kafka.Client()
		defer client.Close()
		topics, err := kadm.NewClient(client).ListTopicsWithInternal(s.t.Context())
		topics.EachPartition(func(p kadm.PartitionDetail) { err = errors.Join(err, check(p)) })
		return errors.Join(err, topics.Error())
	})
}

func (s *shop) awaitInSync() {
	s.eachPartition(func(p kadm.PartitionDetail) error {
		if len(p.ISR) < len(everyBroker) {
			return fmt.Errorf("%s/%d has only %v in sync", p.Topic, p.Partition, p.ISR)
		}
		return nil
	})
}

// moveLeaders hands every partition to the next broker, and so every group too.
func (s *shop) moveLeaders() {
	var moves kadm.AlterPartitionAssignmentsReq
	s.eachPartition(func(p kadm.PartitionDetail) error {
		if p.Leader < 0 {
			return kerr.LeaderNotAvailable
		}
		moves.Assign(p.Topic, p.Partition, []int32{p.Leader%3 + 1, (p.Leader+1)%3 + 1, p.Leader})
		return nil
	})
	testbed.Eventually(s.t, func() error {
		answers, err := s.kafka.Admin.AlterPartitionAssignments(s.t.Context(), moves)
		return errors.Join(err, answers.Error())
	})
	s.eachPartition(func(p kadm.PartitionDetail) error {
		if p.Leader == moves[p.Topic][p.Partition][0] {
			return nil
		}
		_, err := s.kafka.Admin.ElectLeaders(s.t.Context(), kadm.ElectPreferredReplica, kadm.TopicsSet{p.Topic: {p.Partition: {}}})
		return errors.Join(err, fmt.Errorf("%s/%d is still led by %d", p.Topic, p.Partition, p.Leader))
	})
}

func (s *shop) awaitBlindPage() {
	s.t.Helper()
	s.await("a cluster that is not fresh, and a page for it", func(v *view) bool {
		for _, a := range s.hook.open() {
			if a.Group == "" && slices.Contains(a.Rules, alert.Blind) {
				return v.cluster("fresh") == 0
			}
		}
		return false
	})
}
