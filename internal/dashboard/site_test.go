package dashboard_test

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/keepup-kafka/keepup/internal/web"
)

// site is the real server behind a proxy, which serves it under a prefix and can be made to fail.
type site struct {
	url   string
	fault atomic.Pointer[http.HandlerFunc]
	proxy *httptest.Server
}

// mend also drops the requests that hang, which the page would wait 10 s for.
func (s *site) mend() {
	s.fault.Store(nil)
	s.proxy.CloseClientConnections()
}

func serve(t testing.TB, source web.Monitor) *site {
	server, err := web.Listen(web.Options{Listen: "127.0.0.1:0", Version: "v1"})
	check(t, err)
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	stopped := make(chan error)
	go func() { stopped <- server.Serve(ctx, source) }()

	target, err := url.Parse(server.URL())
	check(t, err)
	transport := &http.Transport{}
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog, forward.Transport = log.New(io.Discard, "", 0), transport
	s := &site{}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := s.fault.Load(); fault != nil {
			(*fault)(w, r)
		} else {
			http.StripPrefix("/keepup", forward).ServeHTTP(w, r)
		}
	}))
	s.url, s.proxy = proxy.URL+"/keepup/", proxy
	t.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
		transport.CloseIdleConnections()
		stop()
		check(t, <-stopped)
	})
	return s
}

func (s *site) group(name string, more ...string) string {
	query := url.Values{"cluster": {"prod"}, "group": {name}}
	for i := 0; i < len(more); i += 2 {
		query.Set(more[i], more[i+1])
	}
	return s.url + "group?" + query.Encode()
}
