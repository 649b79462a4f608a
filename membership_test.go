package keepup_test

import (
	"context"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup"
)

const shortSession = 3 * time.Second

// cable is one member's way to the brokers. While it is cut, what the member sends vanishes.
type cable struct {
	cut   atomic.Bool
	mu    sync.Mutex
	conns []net.Conn
}

type cableConn struct {
	net.Conn
	cable *cable
}

func (c cableConn) Write(data []byte) (int, error) {
	if c.cable.cut.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func (c *cable) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.conns = append(c.conns, conn)
	return cableConn{conn, c}, nil
}

func (c *cable) mend() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cut.Store(false)
	for _, conn := range c.conns {
		_ = conn.Close() // it may be closed already
	}
}

// withShortSession sets the session where each protocol keeps it: in the client, or in the group's config.
func (s *stage) withShortSession(config keepup.Config, protocol keepup.Protocol) keepup.Config {
	s.t.Helper()
	config.Protocol = protocol
	if protocol == keepup.ClassicProtocol {
		config.Client = append(config.Client, kgo.SessionTimeout(shortSession))
		return config
	}
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: s.group,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "consumer.session.timeout.ms", Value: new(strconv.FormatInt(shortSession.Milliseconds(), 10))}},
	}}
	response, err := request.RequestWith(s.t.Context(), s.Client())
	if err == nil {
		err = kerr.ErrorForCode(response.Resources[0].ErrorCode)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return config
}

func TestMemberThatIsCutOffStartsNoCallBesideTheNewOwner(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, protocol keepup.Protocol) {
		t.Parallel()
		s := newStage(t, 1)
		s.send(0, cycle(5000, 1)...)
		next := &stage{Cluster: s.Cluster, t: t, topic: s.topic, group: s.group, busy: map[string]bool{}}
		var takenOver atomic.Bool
		var beside atomic.Int64
		link := &cable{}
		defer link.mend()
		config := s.withShortSession(s.config(s.route(func(context.Context, message) error {
			if takenOver.Load() {
				beside.Add(1)
			}
			time.Sleep(10 * time.Millisecond)
			return nil
		})), protocol)
		config.Client = append(config.Client, kgo.Dialer(link.dial))
		old := s.run(config)
		s.awaitJournal(20, 20)

		link.cut.Store(true)
		successor := next.run(next.withShortSession(next.config(next.route(func(context.Context, message) error {
			takenOver.Store(true)
			time.Sleep(10 * time.Millisecond)
			return nil
		})), protocol))
		next.awaitJournal(30, 30)
		// One call may have been on its way to the handler.
		if h := old.Health(); beside.Load() > 1 || h.Ready || len(h.Problems) == 0 {
			t.Errorf("%d calls started beside the new owner; health %+v", beside.Load(), h)
		}

		successor.stop()
		calls, _ := s.journal()
		link.mend()
		old.awaitOwning(1)
		s.awaitJournal(len(calls)+1, 0)
	})
}

func TestReplacementOfACrashedStaticMemberSaysWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	s := newStage(t, 1)
	config := s.config(s.route(nil))
	config.Protocol = keepup.ConsumerProtocol
	config.InstanceID = "pod-0"
	config.Client = append(config.Client, kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }))
	// To the group, a process that has crashed looks alive until its session ends.
	holder := s.run(config)
	holder.awaitOwning(1)

	replacement := s.run(config)
	replacement.awaitProblem(`waiting for the session of another process with InstanceID "pod-0" to end`)
	holder.stop()
	replacement.awaitOwning(1)
}
