package web

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("the error is %v, want one that says %q", err, part)
	}
}

// client calls a server on a real loopback listener, and holds every answer to openapi.yaml.
type client struct {
	t    testing.TB
	url  string
	http *http.Client
}

func serve(t testing.TB, source Monitor, options Options) *client {
	t.Helper()
	options.Listen = "127.0.0.1:0"
	server, err := Listen(options)
	check(t, err)
	return start(t, server, source)
}

func start(t testing.TB, server *Server, source Monitor) *client {
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	stopped := make(chan error)
	go func() { stopped <- server.Serve(ctx, source) }()
	t.Cleanup(func() {
		stop()
		check(t, <-stopped)
	})
	return &client{t, server.URL(), httpClient(t)}
}

func httpClient(t testing.TB, certificates ...tls.Certificate) *http.Client {
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authority.Pool(), Certificates: certificates}}
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

type reply struct {
	t      testing.TB
	status int
	header http.Header
	body   string
}

func (c *client) get(path string, want int, headers ...string) reply {
	c.t.Helper()
	return c.do(http.MethodGet, path, "", want, headers...)
}

func (c *client) post(path, body string, want int, headers ...string) reply {
	c.t.Helper()
	return c.do(http.MethodPost, path, body, want, append([]string{"Content-Type: application/json"}, headers...)...)
}

const anyStatus = 0

func (c *client) do(method, path, body string, want int, headers ...string) reply {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	check(c.t, err)
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Set(name, value)
		}
	}
	response, err := c.http.Do(request)
	check(c.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	check(c.t, err)
	r := reply{c.t, response.StatusCode, response.Header, string(answer)}
	if want != anyStatus && r.status != want {
		c.t.Fatalf("%s %.200s %q: status %d, want %d: %.500s", method, path, headers, r.status, want, r.body)
	}
	if r.status != http.StatusUnauthorized { // that answer is the toolkit's
		conform(c.t, request, body, r)
	}
	return r
}

func (r reply) says(part string) {
	r.t.Helper()
	if !strings.Contains(strings.ReplaceAll(r.body, `\"`, `"`), part) {
		r.t.Errorf("the answer lacks %q: %.500s", part, r.body)
	}
}

// at follows a path such as groups.0.status. A * takes every item of a list.
func (r reply) at(path string) any {
	r.t.Helper()
	var document any
	check(r.t, json.Unmarshal([]byte(r.body), &document))
	return follow(document, strings.Split(path, "."))
}

func follow(node any, path []string) any {
	if len(path) == 0 {
		return node
	}
	switch node := node.(type) {
	case map[string]any:
		return follow(node[path[0]], path[1:])
	case []any:
		if i, err := strconv.Atoi(path[0]); err == nil && i < len(node) {
			return follow(node[i], path[1:])
		}
		all := []any{}
		for _, item := range node {
			all = append(all, follow(item, path[1:]))
		}
		return all
	default:
		return nil
	}
}

// has compares what is at a path with a JSON value.
func (r reply) has(path, wantJSON string) reply {
	r.t.Helper()
	var want any
	check(r.t, json.Unmarshal([]byte(wantJSON), &want))
	if diff := cmp.Diff(want, r.at(path)); diff != "" {
		r.t.Errorf("%s (-want +got):\n%s", path, diff)
	}
	return r
}
