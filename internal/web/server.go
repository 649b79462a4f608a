// Package web serves a monitor over HTTP: metrics, health and the JSON API.
//
// Routes, JSON names and metric names are a public contract: add, never rename.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	toolkit "github.com/prometheus/exporter-toolkit/web"
)

const shutdownGrace = 5 * time.Second

// Server is bound to its address. Call Serve, or else Close.
type Server struct {
	options  Options
	exposure exposure
	listener net.Listener
}

// Listen checks the options and binds the address. Requests wait until Serve is called.
func Listen(options Options) (*Server, error) {
	exposure, err := options.resolve()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", exposure.address)
	if err != nil {
		return nil, fmt.Errorf("%w: choose another address with --listen", err)
	}
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	return &Server{options, exposure, listener}, nil
}

// URL is the bound address, with its scheme and no path.
func (s *Server) URL() string {
	if s.exposure.tls {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// Close frees the address of a server that will not serve.
func (s *Server) Close() error { return s.listener.Close() }

// Serve answers until ctx ends, gives running requests a few seconds to finish, and returns nil.
func (s *Server) Serve(ctx context.Context, source Monitor) error {
	defer s.listener.Close()
	listener := limitConnections(s.listener)
	server := &http.Server{
		Handler:           afterLogin(s.guard(bounded(newHandler(source, s.options)))),
		ConnContext:       withConnection,
		ConnState:         listener.noteState,
		Protocols:         &http.Protocols{},
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    128 << 10, // room for Kafka's longest group name, percent-encoded
	}
	// With HTTP/2 one connection could hold any number of requests, and the limit on connections would bound nothing.
	server.Protocols.SetHTTP1(true)
	// The toolkit wraps the handler in its check of passwords, and then serves at once.
	// This hook runs between that and the first connection, so it is the one place to get in front of the check.
	server.BaseContext = func(net.Listener) context.Context {
		server.Handler = s.beforeLogin(server.Handler, source)
		return context.Background()
	}
	defer server.Close()

	stopped := make(chan error, 1)
	go func() {
		flags := &toolkit.FlagConfig{WebConfigFile: &s.options.WebConfigFile}
		stopped <- toolkit.Serve(listener, server, flags, slog.New(toolkitLog{s.options.Logger.Handler()}))
	}()
	select {
	case err := <-stopped:
		return fmt.Errorf("serving %s: %w", s.URL(), err)
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := server.Shutdown(grace); err != nil {
		s.options.Logger.Warn("cutting off connections that outlasted the shutdown", "after", shutdownGrace)
	}
	if err := <-stopped; !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serving %s: %w", s.URL(), err)
	}
	return nil
}

// toolkitLog drops the toolkit's greetings, since the caller announces the URL,
// and the values that it quotes when its file has been spoilt while it runs.
type toolkitLog struct{ slog.Handler }

func (l toolkitLog) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && l.Handler.Enabled(ctx, level)
}

func (l toolkitLog) Handle(ctx context.Context, record slog.Record) error {
	safe := slog.NewRecord(record.Time, record.Level, withoutValues(record.Message), record.PC)
	for attr := range record.Attrs {
		safe.AddAttrs(slog.String(attr.Key, withoutValues(attr.Value.String())))
	}
	return l.Handler.Handle(ctx, safe)
}
