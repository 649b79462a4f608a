package connect

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// stage is a step in connecting. Brokers often hang up without a word, and the stage then tells why.
type stage int

const (
	dialing stage = iota
	shakingHands
	greeting // ApiVersions, which every listener answers without SASL
	loggingIn
	requesting
)

// progress is how far the latest connection to an address has come.
type progress struct {
	stage            stage
	certificateAsked bool
}

// dialer makes a client's connections and follows their progress.
type dialer struct {
	config *Config

	mu        sync.Mutex
	addresses map[string]progress
}

// options returns what every client needs, short of logging in.
func (d *dialer) options(seed string) []kgo.Opt {
	return []kgo.Opt{kgo.SeedBrokers(seed), kgo.Dialer(d.dial), kgo.ClientID(d.config.clientID), kgo.DisableClientMetrics()}
}

func (d *dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	d.reach(address, dialing)
	conn, err := d.config.dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if d.config.tls != nil {
		d.reach(address, shakingHands)
		host, _, _ := net.SplitHostPort(address) // it has just been dialed
		secure := tls.Client(conn, d.config.tls.config(host, func() {
			d.update(address, func(p *progress) { p.certificateAsked = true })
		}))
		if err := secure.HandshakeContext(ctx); err != nil {
			_ = conn.Close()
			return nil, err
		}
		conn = secure
	}
	d.reach(address, greeting)
	return conn, nil
}

// OnBrokerWrite implements kgo.HookBrokerWrite.
func (d *dialer) OnBrokerWrite(broker kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if kmsg.Key(key) == kmsg.SASLHandshake {
		d.reach(brokerAddress(broker.Host, broker.Port), loggingIn)
	}
}

// OnBrokerConnect implements kgo.HookBrokerConnect.
func (d *dialer) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err == nil {
		d.reach(brokerAddress(broker.Host, broker.Port), requesting)
	}
}

func (d *dialer) reach(address string, s stage) {
	d.update(address, func(p *progress) { p.stage = s })
}

func (d *dialer) update(address string, change func(*progress)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.addresses == nil {
		d.addresses = map[string]progress{}
	}
	p := d.addresses[address]
	change(&p)
	d.addresses[address] = p
}

func (d *dialer) progress(address string) progress {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.addresses[address]
}
