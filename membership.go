package keepup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keepup-kafka/keepup/internal/sched"
)

// A member that is frozen or cut off is replaced when its session ends, and franz-go tells it so late or never.
// So calls start only while the coordinator has lately confirmed that the session is alive.

const (
	// checksPerSession is how often the coordinator is asked. A confirmation is good for all of a session but one such part.
	checksPerSession = 10
	// recheckMembership is the wait after a check that confirmed nothing.
	recheckMembership = 200 * time.Millisecond
)

var errNotJoined = errors.New("it has not joined")

// session asks the coordinator whether this member's session is alive. One goroutine calls check.
type session struct {
	group      string
	instanceID *string
	clock      clock
	checkSoon  chan struct{}

	// heartbeatAt is when the last KIP-848 heartbeat that got an answer was sent. It is 0 on the classic protocol.
	heartbeatAt atomic.Int64

	// The group's KIP-848 session time-out, which is 0 if the brokers do not say, and the member id that it was read for.
	groupTimeout   time.Duration
	groupTimeoutOf string
}

// confirmation says that the coordinator renewed the session at some time from since on, for so long.
type confirmation struct {
	since   sched.Time
	timeout time.Duration
}

func newSession(config Config, clock clock) *session {
	s := &session{group: config.Group, clock: clock, checkSoon: make(chan struct{}, 1)}
	if config.InstanceID != "" {
		s.instanceID = &config.InstanceID
	}
	return s
}

// OnBrokerE2E is a franz-go hook.
func (s *session) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, e2e kgo.BrokerE2E) {
	switch kmsg.Key(key) {
	case kmsg.JoinGroup:
		s.heartbeatAt.Store(0)
	case kmsg.ConsumerGroupHeartbeat:
		if e2e.Err() == nil {
			s.heartbeatAt.Store(int64(s.clock.now() - e2e.DurationE2E()))
		}
	default:
	}
}

// usesConsumerProtocol reports whether KIP-848 is in use. On brokers that lack it the client falls back to the classic protocol.
func (s *session) usesConsumerProtocol() bool { return s.heartbeatAt.Load() > 0 }

func (s *session) check(ctx context.Context, client *kgo.Client) (confirmation, error) {
	member, generation := client.GroupMetadata()
	if generation <= 0 {
		return confirmation{}, errNotJoined
	}
	if heartbeatAt := sched.Time(s.heartbeatAt.Load()); heartbeatAt > 0 {
		return confirmation{heartbeatAt, s.consumerTimeout(ctx, client, member)}, s.checkConsumer(ctx, client, member, generation)
	}
	// A classic member is also dropped when it misses a rebalance.
	timeout := min(client.OptValue(kgo.SessionTimeout).(time.Duration), client.OptValue(kgo.RebalanceTimeout).(time.Duration))
	sentAt := s.clock.now()
	return confirmation{sentAt, timeout}, s.checkClassic(ctx, client, member, generation)
}

// checkClassic sends a heartbeat of its own, as the client does not show the answers to its heartbeats.
func (s *session) checkClassic(ctx context.Context, client *kgo.Client, member string, generation int32) error {
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group = s.group
	request.MemberID = member
	request.InstanceID = s.instanceID
	request.Generation = generation
	response, err := request.RequestWith(ctx, client)
	if err != nil || response.ErrorCode == kerr.RebalanceInProgress.Code { // that answer renews the session too
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

// checkConsumer shows that the client's last heartbeat was not a refused one. A KIP-848 heartbeat of our own could take
// an assignment that was meant for the client, so this reads no offsets, which only a member in its epoch may do.
func (s *session) checkConsumer(ctx context.Context, client *kgo.Client, member string, epoch int32) error {
	group := kmsg.NewOffsetFetchRequestGroup()
	group.Group = s.group
	group.MemberID = &member
	group.MemberEpoch = epoch
	group.Topics = []kmsg.OffsetFetchRequestGroupTopic{} // nil would mean all
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Groups = []kmsg.OffsetFetchRequestGroup{group}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

// consumerTimeout returns the session time-out under KIP-848, which the brokers set. Without the
// DescribeConfigs ACL on the group it returns the client's, whose default is the brokers' too.
func (s *session) consumerTimeout(ctx context.Context, client *kgo.Client, member string) time.Duration {
	if s.groupTimeoutOf != member {
		if timeout, err := describeSessionTimeout(ctx, client, s.group); err == nil {
			s.groupTimeout = timeout
			s.groupTimeoutOf = member
		}
	}
	return cmp.Or(s.groupTimeout, client.OptValue(kgo.SessionTimeout).(time.Duration))
}

// describeSessionTimeout returns 0 if the broker answers without the value.
func describeSessionTimeout(ctx context.Context, client *kgo.Client, group string) (time.Duration, error) {
	const name = "consumer.session.timeout.ms"
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: group, ConfigNames: []string{name}}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return 0, err
	}
	for _, resource := range response.Resources {
		for _, config := range resource.Configs {
			if config.Name == name && config.Value != nil {
				millis, err := strconv.Atoi(*config.Value)
				return time.Duration(millis) * time.Millisecond, err
			}
		}
	}
	return 0, nil
}

// watchMembership moves trustedUntil on for as long as the session is confirmed.
func (c *Consumer) watchMembership(ctx context.Context) {
	for {
		confirmed, err := c.session.check(ctx, c.client)
		wait := recheckMembership
		c.mu.Lock()
		now := c.clock.now()
		if err == nil {
			part := confirmed.timeout / checksPerSession
			c.trustedUntil = confirmed.since + confirmed.timeout - part
			c.offerWork(now)
			wait = max(wait, min(part, (c.trustedUntil-now)/2))
		} else if isAny(err, kerr.UnknownMemberID, kerr.FencedInstanceID) {
			c.trustedUntil = min(c.trustedUntil, now)
		}
		c.mu.Unlock()

		checkSoon := c.session.checkSoon
		if err == nil && now <= confirmed.since+confirmed.timeout/2 {
			checkSoon = nil // a new assignment has nothing to wait for
		}
		select {
		case <-ctx.Done():
			return
		case <-checkSoon:
		case <-time.After(wait):
		}
	}
}

var errUnconfirmed = errors.New("the group's coordinator has not confirmed this member lately, so its partitions may have moved: no call starts until it does")

// membershipProblem returns nil for a member that may start calls. It needs mu.
func (c *Consumer) membershipProblem() error {
	switch {
	case !c.joined && c.groupErr != nil:
		return fmt.Errorf("not in the group: %w", c.groupErr)
	case !c.joined || c.trustedUntil == 0:
		return errors.New("not in the group yet")
	case c.clock.now() > c.trustedUntil:
		return errUnconfirmed
	default:
		return nil
	}
}

// explainGroupError adds what to expect, where Kafka's own words do not say.
func (c *Consumer) explainGroupError(err error) error {
	if !errors.Is(err, kerr.UnreleasedInstanceID) {
		return err
	}
	return fmt.Errorf("waiting for the session of another process with InstanceID %q to end. After a crash that takes the group's "+
		"consumer.session.timeout.ms, 45s by default. If it takes longer, two running processes share that InstanceID: %w", c.config.InstanceID, err)
}
