package web

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	maxConnections = 512
	// Parsed headers can take many times their size, so few connections may hold a large request at once.
	maxLargeRequests  = 32
	largeRequestBytes = 16 << 10
	// sendBufferBytes bounds what the kernel holds for a client that does not read. Left alone it grows to
	// megabytes for each connection, which count against a container's memory.
	sendBufferBytes = 128 << 10
)

// connections is a listener that bounds its open connections. Past a limit it closes the one that has been silent
// for longest, since refusing new ones would let clients that hang lock out probes and people.
type connections struct {
	net.Listener

	mu    sync.Mutex
	open  map[*connection]bool
	large map[*connection]bool // those whose current request is over largeRequestBytes
}

// connection is one client's. Its fields are guarded by its owner's lock.
type connection struct {
	net.Conn
	owner *connections

	// working is set while the client waits for the server, and so is silent through no fault of its own.
	working      bool
	lastActive   time.Time
	requestBytes int
}

func limitConnections(listener net.Listener) *connections {
	return &connections{Listener: listener, open: map[*connection]bool{}, large: map[*connection]bool{}}
}

func (cs *connections) Accept() (net.Conn, error) {
	accepted, err := cs.Listener.Accept()
	if err != nil {
		return nil, err
	}
	if tcp, ok := accepted.(*net.TCPConn); ok {
		_ = tcp.SetWriteBuffer(sendBufferBytes) // it fails only when the client has gone
	}
	c := &connection{Conn: accepted, owner: cs, lastActive: time.Now()}
	cs.mu.Lock()
	evicted := cs.addLocked(cs.open, c, maxConnections)
	cs.mu.Unlock()
	evicted.disconnect()
	return c, nil
}

// addLocked adds a connection to a set. If the set was full, it returns the connection that must be closed.
func (cs *connections) addLocked(set map[*connection]bool, added *connection, limit int) (evicted *connection) {
	if len(set) >= limit {
		for c := range set {
			if evicted == nil || c.closesBeforeLocked(evicted) {
				evicted = c
			}
		}
		cs.forgetLocked(evicted)
	}
	set[added] = true
	return evicted
}

func (cs *connections) forgetLocked(c *connection) {
	delete(cs.open, c)
	delete(cs.large, c)
}

func (c *connection) closesBeforeLocked(other *connection) bool {
	if c.working != other.working {
		return other.working
	}
	return c.lastActive.Before(other.lastActive)
}

func (c *connection) Read(data []byte) (int, error) {
	count, err := c.Conn.Read(data)
	if count > 0 {
		evicted := c.noteReceived(count)
		evicted.disconnect()
	}
	return count, err
}

func (c *connection) noteReceived(bytes int) (evicted *connection) {
	cs := c.owner
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c.lastActive = time.Now()
	c.requestBytes += bytes
	if c.requestBytes > largeRequestBytes && cs.open[c] && !cs.large[c] {
		return cs.addLocked(cs.large, c, maxLargeRequests)
	}
	return nil
}

func (c *connection) Write(data []byte) (int, error) {
	count, err := c.Conn.Write(data)
	if err != nil {
		c.disconnect()
		return count, err
	}
	c.owner.mu.Lock()
	defer c.owner.mu.Unlock()
	c.lastActive = time.Now()
	return count, nil
}

// CloseWrite lets net/http deliver a refusal before it closes a connection whose request it has not read whole.
func (c *connection) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func (c *connection) Close() error {
	c.owner.mu.Lock()
	c.owner.forgetLocked(c)
	c.owner.mu.Unlock()
	return c.Conn.Close()
}

// disconnect closes the connection, and has the kernel drop what is unsent. It does nothing on nil.
func (c *connection) disconnect() {
	if c == nil {
		return
	}
	// Both fail only when the connection is closed already.
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = c.Close()
}

// setWorking does nothing on nil, which is the connection of a request that came through no listener.
func (c *connection) setWorking(working bool) {
	if c == nil {
		return
	}
	c.owner.mu.Lock()
	defer c.owner.mu.Unlock()
	c.working = working
	c.lastActive = time.Now()
}

// noteState is the server's ConnState hook. It starts the count of a request's bytes afresh between requests.
func (cs *connections) noteState(conn net.Conn, state http.ConnState) {
	if state != http.StateIdle {
		return
	}
	c := underTLS(conn)
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c.requestBytes = 0
	delete(cs.large, c)
}

func underTLS(conn net.Conn) *connection {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return conn.(*connection)
}

type connectionKey struct{}

// withConnection is the server's ConnContext hook.
func withConnection(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, underTLS(conn))
}

func connectionOf(r *http.Request) *connection {
	c, _ := r.Context().Value(connectionKey{}).(*connection)
	return c
}
