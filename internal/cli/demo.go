package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/keepup-kafka/keepup/internal/config"
	"github.com/keepup-kafka/keepup/internal/demo"
	"github.com/keepup-kafka/keepup/internal/monitor"
	"github.com/keepup-kafka/keepup/internal/web"
)

// demoCommand is keepup serve, with a shop to watch and a directory of its own.
type demoCommand struct {
	serveCommand
	listenGiven bool
}

func (a *app) demoCommand() *cobra.Command {
	c := &demoCommand{serveCommand: serveCommand{app: a}}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a small shop's consumers go wrong, on an embedded broker",
		Long: `Watch a small shop's consumers go wrong, on an embedded broker.

It starts a broker, real producers and consumers, and the monitor and dashboard of
keepup serve. It needs no Kafka, connects to no other cluster, and leaves nothing
behind. Without --listen it takes a free port if the usual one is in use.`,
		Example: `  keepup demo
  keepup demo --listen 127.0.0.1:8080`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(a.connection.Brokers)+len(a.connection.Properties) > 0 || a.connection.ConfigFile != "" {
				return errors.New("the demo runs its own broker, so it takes no -b, -F or -X: to watch your cluster, use keepup serve")
			}
			c.listenGiven = cmd.Flags().Changed("listen")
			return c.run(cmd.Context())
		},
	}
	listenFlags(cmd.Flags(), &c.web)
	return cmd
}

func (c *demoCommand) run(ctx context.Context) error {
	if !signal.Ignored(syscall.SIGHUP) { // closing the terminal must clean up too, except under nohup
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	// Alerts are warnings, and here they are the show.
	c.web.Logger, c.web.Version = c.logger(slog.LevelError), version()
	server, err := c.listen()
	if err != nil {
		return err
	}
	defer server.Close()

	if c.dataDir, err = os.MkdirTemp("", "keepup-demo-"); err != nil {
		return fmt.Errorf("cannot make a directory for the demo's history: %w", err)
	}
	defer os.RemoveAll(c.dataDir)

	shop, err := demo.Open(ctx, c.web.Logger)
	if err != nil {
		if ctx.Err() != nil {
			return nil // Ctrl-C is how the demo ends, however early
		}
		return err
	}
	defer shop.Close()

	settings, err := c.configure(shop)
	if err != nil {
		return err
	}
	return c.serve(ctx, settings, server, nil, func(m *monitor.Monitor) error {
		shop.StartIncidents(func(ctx context.Context, group, text string) error {
			_, err := m.Mark(ctx, monitor.Mark{Group: group, Text: text})
			return err
		})
		return c.printWelcome(server.URL(), shop.Broker())
	})
}

func (c *demoCommand) listen() (*web.Server, error) {
	server, err := web.Listen(c.web)
	if err != nil && !c.listenGiven {
		c.web.Listen = "127.0.0.1:0"
		return web.Listen(c.web)
	}
	return server, err
}

// configure hides the environment, whose variables name the user's own cluster and receivers.
func (c *demoCommand) configure(shop *demo.Shop) (*config.Config, error) {
	c.flags = config.Flags{File: filepath.Join(c.dataDir, "keepup.yaml"), Timeout: c.timeout, Getenv: func(string) string { return "" }}
	if err := os.WriteFile(c.flags.File, []byte(shop.MonitorConfig()), 0o600); err != nil {
		return nil, err
	}
	return c.load()
}
