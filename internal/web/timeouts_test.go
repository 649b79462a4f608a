package web

import (
	"io"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// pipes is a listener in memory, since a real socket would keep synctest's clock from moving.
type pipes struct {
	net.Listener
	accepted chan net.Conn
	closing  sync.Once
}

func (p *pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p.accepted; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p *pipes) Close() error {
	p.closing.Do(func() { close(p.accepted) })
	return nil
}

func TestStalledClientsAreDropped(t *testing.T) {
	const get = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
	for name, c := range map[string]struct {
		sent  string
		reads bool
		after time.Duration
	}{
		"half a header": {get, true, 10 * time.Second},
		"half a body":   {"POST /api/v1/marks HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{", true, 30 * time.Second},
		"never reads":   {get + "\r\n", false, time.Minute},
		"idle":          {get + "\r\n", true, 2 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			server, err := Listen(Options{Listen: "127.0.0.1:0"})
			check(t, err)
			defer server.listener.Close()
			synctest.Test(t, func(t *testing.T) {
				listener := &pipes{Listener: server.listener, accepted: make(chan net.Conn)}
				server.listener = listener
				start(t, server, newShop())
				conn, served := net.Pipe()
				defer conn.Close()
				listener.accepted <- served
				_, err := io.WriteString(conn, c.sent)
				check(t, err)
				if c.reads {
					go func() { _, _ = io.Copy(io.Discard, conn) }()
				}
				open := func() bool { return conn.SetDeadline(time.Time{}) == nil } // a pipe refuses this once either end is closed
				time.Sleep(c.after - time.Second)
				before := open()
				time.Sleep(2 * time.Second)
				if !before || open() {
					t.Errorf("open just before %s: %t; just after: %t", c.after, before, open())
				}
			})
		})
	}
}
