package web

import (
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestClientsThatHangGiveWayToNewOnes(t *testing.T) {
	const get = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
	const post = "POST /api/v1/mutes HTTP/1.1\r\nHost: localhost\r\nContent-Length: 60000\r\n\r\n"
	for name, c := range map[string]struct {
		sent  string
		limit int
	}{
		"silent":         {"", maxConnections},
		"half a header":  {get, maxConnections},
		"half a body":    {post + "{", maxConnections},
		"never reads":    {get + "\r\n", maxConnections},
		"a large header": {get + strings.Repeat("A: b\r\n", 5000), maxLargeRequests},
		"a large body":   {post + strings.Repeat(" ", 50_000), maxLargeRequests},
	} {
		t.Run(name, func(t *testing.T) {
			server, err := Listen(Options{Listen: "127.0.0.1:0"})
			check(t, err)
			defer server.listener.Close()
			synctest.Test(t, func(t *testing.T) {
				listener := &pipes{Listener: server.listener, accepted: make(chan net.Conn)}
				server.listener = listener
				person := start(t, server, newShop())
				dial := func(string, string) (net.Conn, error) {
					conn, served := net.Pipe()
					listener.accepted <- served
					return conn, nil
				}

				const extra = 10
				var clients []net.Conn
				for range c.limit + extra {
					conn, _ := dial("", "")
					defer conn.Close()
					_, err := io.WriteString(conn, c.sent)
					check(t, err)
					clients = append(clients, conn)
					time.Sleep(time.Millisecond)
				}
				for i, conn := range clients {
					isOpen := conn.SetDeadline(time.Time{}) == nil // a pipe refuses this once either end is closed
					if isOpen != (i >= extra) {
						t.Fatalf("connection %d of %d is open: %t", i, len(clients), isOpen)
					}
				}

				person.http = &http.Client{Transport: &http.Transport{Dial: dial, DisableKeepAlives: true}}
				person.get("/readyz", http.StatusOK)
				person.post("/api/v1/mutes", `{"group": "a", "reason": "b", "for": "1h"}`, http.StatusCreated)
			})
		})
	}
}

func TestAnEndlessNameIsCutFromAnError(t *testing.T) {
	r := serve(t, newShop(), Options{}).get("/api/v1/why?group="+strings.Repeat("g", 30_000), anyStatus)
	r.says("bytes cut")
	if len(r.body) > 1000 {
		t.Errorf("the error has %d bytes", len(r.body))
	}
}
