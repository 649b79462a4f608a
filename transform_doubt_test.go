package keepup_test

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup"
	"github.com/keepup-kafka/keepup/internal/testbed"
)

// tampered is a connection that lets a test step in before one kind of request, or lose the answer to it.
type tampered struct {
	net.Conn
	key    kmsg.Key
	before func() (send, answer bool)
	deaf   atomic.Bool
}

var errCut = errors.New("the test cut the connection")

func (c *tampered) Write(request []byte) (int, error) {
	if kmsg.Key(binary.BigEndian.Uint16(request[4:])) == c.key {
		send, answer := c.before()
		if c.deaf.Store(!answer); !send {
			return len(request), errCut // so the client cannot tell that it was not
		}
	}
	return c.Conn.Write(request)
}

func (c *tampered) Read(response []byte) (int, error) {
	n, err := c.Conn.Read(response)
	if c.deaf.Load() {
		return 0, errCut
	}
	return n, err
}

func tampering(key kmsg.Key, before func() (send, answer bool)) kgo.Opt {
	return kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return &tampered{Conn: conn, key: key, before: before}, err
	})
}

// withOneBadRecord runs a transform until it has a commit, and then gives it ten records, the third of them bad.
func (p *pipeline) withOneBadRecord(arm func(), options ...kgo.Opt) *member {
	config := p.config(p.transform(func(_ context.Context, m message, _ *keepup.Output) error {
		if m.Offset == 2 {
			return keepup.Permanent(errors.New("no good"))
		}
		return nil
	}))
	config.Client, config.InstanceID = append(config.Client, options...), "one"
	m := p.run(config)
	awaitEvent(m, func(e keepup.CommitEvent) bool { return len(e.Offsets) > 0 })
	arm()
	p.send(0, cycle(10, 4)...)
	return m
}

func (p *pipeline) expectAllOnce(m *member) {
	p.t.Helper()
	awaitEvent(m, func(e keepup.CommitEvent) bool { return e.Err != nil })
	p.send(0, "last")
	p.awaitCommits(11)
	m.stop()
	p.expectOutputs([]int64{11}, nameOf(0, 2))
	p.expectDeadLetters("key-2")
	if events := eventsOf[keepup.DeadLetterEvent](m); len(events) != 1 {
		p.t.Errorf("observers heard of the dead letters %+v", events)
	}
}

func TestTransactionThatIsCutShortNeitherLosesNorDuplicates(t *testing.T) {
	t.Parallel()
	for name, cut := range map[string]struct {
		key  kmsg.Key
		sent bool
	}{
		"the commit is not sent":       {kmsg.EndTxn, false},
		"the commit is not answered":   {kmsg.EndTxn, true},
		"the offsets are not answered": {kmsg.TxnOffsetCommit, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachTransactionVersion(t, func(t *testing.T, options ...kgo.Opt) {
				p := newPipeline(t, testbed.Kafka(t), 1)
				var armed atomic.Bool
				p.expectAllOnce(p.withOneBadRecord(func() { armed.Store(true) }, append(options, tampering(cut.key, func() (send, answer bool) {
					if calls, _ := p.ran(); calls > 0 && armed.Swap(false) {
						return cut.sent, false
					}
					return true, true
				}))...))
			})
		})
	}
}

// The broker does the same to a transaction that outlasts its time-out.
func TestTransactionThatIsFencedIsWrittenAgain(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, testbed.Kafka(t), 1)
	usurper := p.Client(kgo.TransactionalID(p.group + "/one"))
	var armed atomic.Bool
	p.expectAllOnce(p.withOneBadRecord(func() { armed.Store(true) }, tampering(kmsg.EndTxn, func() (send, answer bool) {
		if armed.Swap(false) {
			if _, _, err := usurper.ProducerID(t.Context()); err != nil {
				t.Error(err)
			}
		}
		return true, true
	})))
}

func TestOffsetsThatAreRefusedAbortTheOutput(t *testing.T) {
	t.Parallel()
	for _, refusal := range []*kerr.Error{kerr.IllegalGeneration, kerr.GroupAuthorizationFailed} {
		t.Run(refusal.Message, func(t *testing.T) {
			t.Parallel()
			p := newPipeline(t, testbed.Fake(t), 1)
			var fault *kfake.FaultHandle
			m := p.withOneBadRecord(func() {
				fault = p.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.TxnOffsetCommit}, Err: refusal, Count: -1})
			})
			m.awaitProblem(map[*kerr.Error]string{kerr.IllegalGeneration: "keep being aborted", kerr.GroupAuthorizationFailed: refusal.Message}[refusal])
			p.expectOutputs(nil)
			fault.Remove()
			p.expectAllOnce(m)
		})
	}
}

func TestReplacedMemberCannotCommitItsOutput(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, protocol keepup.Protocol) {
		t.Parallel()
		p, g := newPipeline(t, testbed.Kafka(t), 1), newGate(t)
		p.send(0, "a", "b", "c")
		heartbeat := map[keepup.Protocol]kmsg.Key{keepup.ClassicProtocol: kmsg.Heartbeat, keepup.ConsumerProtocol: kmsg.ConsumerGroupHeartbeat}[protocol]
		var cutOff atomic.Bool
		config := p.config(p.transform(func(ctx context.Context, _ message, _ *keepup.Output) error { return g.wait(ctx) }))
		config.Protocol = protocol
		stalled, untilTheEnd := newGate(t), newGate(t)
		config.Client = append(config.Client, tampering(heartbeat, func() (send, answer bool) {
			if cutOff.Load() { // so it never learns that it is out
				stalled.open()
				<-untilTheEnd.opened
			}
			return true, true
		}))
		zombie := p.run(config)
		zombie.awaitHealth("three calls", func(h keepup.Health) bool { return h.Running == 3 })
		p.awaitCommits(0)
		cutOff.Store(true)
		<-stalled.opened
		p.expel(protocol)

		successor := p.config(p.transform(nil))
		successor.Protocol = protocol
		p.run(successor)
		p.awaitCommits(3)
		g.open()
		awaitEvent(zombie, func(e keepup.CommitEvent) bool { calls, _ := p.ran(); return calls == 6 && e.Err != nil })
		p.expectOutputs([]int64{3})
	})
}

// expel removes the group's one member, as its session's end would.
func (s *stage) expel(protocol keepup.Protocol) {
	s.t.Helper()
	member := kmsg.NewLeaveGroupRequestMember()
	var request kmsg.Request
	if protocol == keepup.ClassicProtocol {
		groups, _ := s.Admin.DescribeGroups(s.t.Context(), s.group)
		member.MemberID = groups[s.group].Members[0].MemberID
		request = &kmsg.LeaveGroupRequest{Group: s.group, Members: []kmsg.LeaveGroupRequestMember{member}}
	} else {
		groups, _ := s.Admin.DescribeConsumerGroups(s.t.Context(), s.group)
		request = &kmsg.ConsumerGroupHeartbeatRequest{Group: s.group, MemberID: groups[s.group].Members[0].MemberID, MemberEpoch: -1, RebalanceTimeoutMillis: -1}
	}
	if _, err := s.Client().Request(s.t.Context(), request); err != nil {
		s.t.Fatal(err)
	}
}
