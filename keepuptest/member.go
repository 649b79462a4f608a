package keepuptest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup"
)

// member stands for one process of the service.
type member struct {
	*keepup.Consumer
	instance string
	network  *network
	cancel   context.CancelFunc
	ended    chan struct{}
	err      error // Run's
}

func (k *Kit) startMember() *member {
	k.t.Helper()
	m := &member{network: &network{}, ended: make(chan struct{})}
	config := k.consumerConfig(m.network)
	var err error
	m.Consumer, err = keepup.New(config)
	k.check("Config.Consumer", err)
	ctx, cancel := context.WithCancel(context.Background())
	m.instance, m.cancel = config.InstanceID, cancel
	go func() {
		defer close(m.ended)
		m.err = m.Run(ctx)
	}()
	k.t.Cleanup(m.stop)
	return m
}

func (m *member) stop() {
	m.cancel()
	<-m.ended
	m.network.cut()
}

func (m *member) hasEnded() bool {
	select {
	case <-m.ended:
		return true
	default:
		return false
	}
}

func (k *Kit) consumerConfig(n *network) keepup.Config {
	config := k.config.Consumer
	// A static member's successor need wait neither for its session nor for its open transaction.
	config.Brokers, config.InstanceID, config.Protocol = k.config.Brokers, fmt.Sprint("member-", k.instances), keepup.ClassicProtocol
	config.StartAt = keepup.Earliest
	config.StartTime = time.Time{}
	config.AllowLostCommits = true // a test may crash its first member between a dead letter and any commit
	config.CommitInterval, config.DrainTimeout = cmp.Or(config.CommitInterval, 5*time.Millisecond), cmp.Or(config.DrainTimeout, time.Second)
	if config.Logger == nil {
		config.Logger = slog.New(slog.NewTextHandler(liveOutput{k.t.Output(), n}, &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	producing := slices.DeleteFunc(slices.Clone(config.Client), func(option kgo.Opt) bool {
		_, ok := option.(kgo.ProducerOpt)
		return !ok
	})
	config.Client = slices.Concat(k.clientOptions(), producing, []kgo.Opt{kgo.Dialer(n.dial), kgo.HeartbeatInterval(10 * time.Millisecond)})
	config.Routes = slices.Clone(config.Routes)
	for i := range config.Routes {
		r := &config.Routes[i]
		r.Retry.Backoff, r.Breaker.Backoff = cmp.Or(r.Retry.Backoff, time.Millisecond), cmp.Or(r.Breaker.Backoff, time.Millisecond)
		r.Retry.MaxBackoff, r.Breaker.MaxBackoff = cmp.Or(r.Retry.MaxBackoff, r.Retry.Backoff), cmp.Or(r.Breaker.MaxBackoff, r.Breaker.Backoff)
	}
	return config
}

// network is a member's connections, which a crash cuts for good.
type network struct {
	mu    sync.Mutex
	conns []net.Conn
	isCut bool
}

var errCrashed = errors.New("the member has crashed")

func (n *network) dial(ctx context.Context, protocol, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, protocol, address)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.isCut {
		return nil, errors.Join(errCrashed, conn.Close())
	}
	n.conns = append(n.conns, conn)
	return conn, nil
}

func (n *network) cut() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.isCut = true
	for _, conn := range n.conns {
		_ = conn.Close() // the client may have closed it already
	}
}

// liveOutput drops what a member logs once it has crashed or stopped. A handler that ignores its context can outlive the test.
type liveOutput struct {
	io.Writer
	network *network
}

func (o liveOutput) Write(line []byte) (int, error) {
	o.network.mu.Lock()
	defer o.network.mu.Unlock()
	if o.network.isCut {
		return len(line), nil
	}
	return o.Writer.Write(line)
}
