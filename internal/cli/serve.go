package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/keepup-kafka/keepup/internal/config"
	"github.com/keepup-kafka/keepup/internal/monitor"
	"github.com/keepup-kafka/keepup/internal/show"
	"github.com/keepup-kafka/keepup/internal/web"
)

type serveCommand struct {
	*app
	flags   config.Flags
	web     web.Options
	dataDir string
	check   bool
}

func (a *app) serveCommand() *cobra.Command {
	c := &serveCommand{app: a}
	cmd := &cobra.Command{
		Use:   "serve [GROUP...]",
		Short: "Watch groups, keep their history, send alerts, and serve the dashboard",
		Long: `Watch groups, keep their history, send alerts, and serve the dashboard.

The dashboard is at the --listen address, with /metrics and a JSON API beside it.

Flags alone watch one cluster. A --config file adds more clusters, limits for each
group, mutes and receivers; SIGHUP reloads it. A setting that both a flag and the
file give is an error. The log goes to stderr, as JSON with --json.`,
		Example: `  keepup serve -b localhost:9092
  keepup serve -F client.properties 'shipping-*' --limit 2m --webhook-url https://hooks.example.com/keepup
  keepup serve --config keepup.yaml --check-config`,
		ValidArgsFunction: a.completeGroups,
		RunE: func(cmd *cobra.Command, groups []string) error {
			c.flags.Groups, c.flags.Connection, c.flags.Timeout, c.flags.Getenv = groups, a.connection, a.timeout, a.Getenv
			err := c.run(cmd.Context())
			if errors.Is(err, context.Canceled) && !c.check {
				return nil // being stopped is no failure for a server, even while it starts
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&c.flags.File, "config", "", "a YAML `file` of clusters, limits, mutes and receivers")
	flags.BoolVar(&c.check, "check-config", false, "check the flags and every file that they name, and exit; uses no network")
	flags.StringVar(&c.dataDir, "data-dir", "keepup-data", "the `directory` for history and alert state")

	flags.StringVar(&c.flags.ClusterName, "cluster-name", "", "the cluster's `name` in metrics, alerts and history (default \""+config.DefaultCluster+"\")")
	flags.StringSliceVarP(&c.flags.Topics, "topic", "t", nil, "measure only topics that match this `pattern`")
	durationFlag(flags, &c.flags.Limit, "limit", 0, "the lag that a group may have (default 5m)")
	durationFlag(flags, &c.flags.Hold, "hold", 0, "how long a group must be in trouble before it alerts (default 1m)")
	durationFlag(flags, &c.flags.Interval, "interval", 0, "time between sweeps (default 10s)")
	flags.BoolVar(&c.flags.NoRead, "no-read", false, "never read a record, in any cluster")
	flags.BoolVar(&c.flags.RedactKeys, "redact-keys", false, "keep record keys out of findings")
	flags.StringVar(&c.flags.WebhookURL, "webhook-url", "", "post every alert to this `URL` (also KEEPUP_WEBHOOK_URL)")
	flags.StringVar(&c.flags.HeartbeatURL, "heartbeat-url", "", "get this `URL` for as long as sweeps succeed (also KEEPUP_HEARTBEAT_URL)")
	flags.StringVar(&c.flags.ExternalURL, "external-url", "", "the `URL` at which people reach this server")

	listenFlags(flags, &c.web)
	flags.StringSliceVar(&c.web.CompatMetrics, "compat-metrics", nil, "add the series of another `exporter`: "+web.KafkaExporter+", "+web.KafkaLagExporter)
	return cmd
}

func listenFlags(flags *pflag.FlagSet, options *web.Options) {
	flags.StringVar(&options.Listen, "listen", web.DefaultListen, "the `host:port` to serve on; port 0 takes a free one")
	flags.StringVar(&options.WebConfigFile, "web-config-file", "", "a Prometheus web config `file`, for TLS and basic auth")
	flags.BoolVar(&options.AllowUnauthenticated, "allow-unauthenticated", false, "listen beyond this machine with no authentication")
}

func (c *serveCommand) load() (*config.Config, error) { return config.Load(c.flags) }

func (c *serveCommand) run(ctx context.Context) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	settings, err := interruptible(ctx, c.load)
	if err != nil {
		return err
	}
	log := c.logger(slog.LevelInfo)
	c.web.ExternalURL, c.web.Logger, c.web.Version = settings.Notify.ExternalURL, log, version()
	if c.check {
		return c.printCheck(ctx, settings)
	}
	server, err := interruptible(ctx, func() (*web.Server, error) { return web.Listen(c.web) })
	if err != nil {
		return err
	}
	defer server.Close()
	return c.serve(ctx, settings, server, hangups, func(*monitor.Monitor) error {
		log.Info("serving", "url", server.URL(), "dashboard", cmp.Or(c.web.ExternalURL, server.URL()), "data_dir", c.dataDir, "version", version())
		return nil
	})
}

// serve runs the monitor behind the server until ctx ends, and reloads it at each hangup.
func (c *serveCommand) serve(ctx context.Context, settings *config.Config, server *web.Server, hangups <-chan os.Signal, started func(*monitor.Monitor) error) error {
	m, err := monitor.Start(settings, monitor.Options{DataDir: c.dataDir, Logger: c.web.Logger})
	if err != nil {
		return err
	}
	defer m.Close()
	if err := started(m); err != nil {
		return err
	}

	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx, m) }()
	for {
		select {
		case <-hangups:
			c.reload(ctx, m)
		case err := <-served:
			return err
		}
	}
}

// reload gives up when ctx ends, so that a file which is slow to read cannot hold up the shutdown.
func (c *serveCommand) reload(ctx context.Context, m *monitor.Monitor) {
	settings, err := interruptible(ctx, c.load)
	if ctx.Err() == nil {
		m.Reload(func() (*config.Config, error) { return settings, err })
	}
}

type checkedConfig struct {
	Clusters  []string `json:"clusters"`
	Receivers []string `json:"receivers"`
	Warnings  []string `json:"warnings"`
}

func (c *serveCommand) printCheck(ctx context.Context, settings *config.Config) error {
	_, err := interruptible(ctx, func() (any, error) { return nil, c.web.Check() })
	if err != nil {
		return err
	}
	clusters, receivers := settings.ClusterNames(), []string{}
	for _, receiver := range settings.Notify.Receivers {
		receivers = append(receivers, receiver.Name)
	}
	if c.json {
		return c.printJSON(checkedConfig{clusters, receivers, append([]string{}, settings.Warnings...)}, "  ")
	}
	c.printWarnings(settings.Warnings)
	return c.print(fmt.Sprintf("The config is valid: %s (%s), %s and %s.\n", show.Count(len(clusters), "cluster"), show.List(clusters),
		show.Count(len(receivers), "receiver"), show.Count(len(settings.Mutes), "mute")))
}
