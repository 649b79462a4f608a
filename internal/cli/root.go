// Package cli is the keepup command line, one file per command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/collect"
	"github.com/keepup-kafka/keepup/internal/connect"
	"github.com/keepup-kafka/keepup/internal/show"
)

// Exit codes, the same for every command.
const (
	exitFine     = 0
	exitBadNews  = 1
	exitNoAnswer = 2
)

// Environment is the process that a command runs in.
type Environment struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(string) string
}

// app holds the flags that every command takes.
type app struct {
	Environment
	connection connect.Flags
	timeout    time.Duration
	json       bool
}

// badNews is an answer, as opposed to a failure to get one.
type badNews string

func (b badNews) Error() string { return string(b) }

// Run runs one command and returns its exit code.
func Run(ctx context.Context, args []string, env Environment) int {
	root := (&app{Environment: env}).rootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra reads os.Args when given nil
	err := refuseStraySettings(args)
	if err == nil {
		err = root.ExecuteContext(ctx)
	}
	if err == nil {
		return exitFine
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	fmt.Fprintln(env.Stderr, "keepup:", show.Shorten(show.Lines(err.Error())))
	if _, ok := errors.AsType[badNews](err); ok {
		return exitBadNews
	}
	return exitNoAnswer
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "keepup",
		Short: "See how late your Kafka consumers are, in seconds",
		Long: `Keepup measures how long each Kafka consumer group's oldest uncommitted record has waited,
and says why.

Exit codes: 0 fine; 1 the answer is bad news; 2 there is no answer, or only part of one.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.SetFlagErrorFunc(usageError)
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "bootstrap-server" {
			return "brokers"
		}
		return pflag.NormalizedName(name)
	})

	flags := root.PersistentFlags()
	flags.StringArrayVarP(&a.connection.Brokers, "brokers", "b", nil, "`host:port` list, with commas (also --bootstrap-server, KEEPUP_BROKERS)")
	flags.StringVarP(&a.connection.ConfigFile, "command-config", "F", "", "a client config `file`, as for Java, librdkafka, Spring or Kafka Connect")
	flags.StringArrayVarP(&a.connection.Properties, "property", "X", nil, "one client setting as `key=value`; overrides the file")
	durationFlag(flags, &a.timeout, "timeout", collect.DefaultTimeout, "how long a broker has to answer each request")
	flags.BoolVar(&a.json, "json", false, "print JSON")

	root.AddCommand(a.demoCommand(), a.lagCommand(), a.whyCommand(), a.runbookCommand(), a.serveCommand(), a.markCommand(),
		a.peekCommand(), a.dltCommand(), a.keysCommand(), a.planCommand(), a.checkCommand(), a.accessCommand(), a.versionCommand())
	return root
}

// open connects to the cluster that the flags name. The caller closes the client.
func (a *app) open(ctx context.Context) (*kgo.Client, *connect.Config, error) {
	flags := a.connection
	flags.JavaOptions, flags.EnvBrokers = a.Getenv("KAFKA_OPTS"), a.Getenv("KEEPUP_BROKERS")
	config, err := interruptible(ctx, func() (*connect.Config, error) { return connect.Load(flags) })
	if err != nil {
		return nil, nil, err
	}
	a.printWarnings(config.Warnings)
	client, err := config.Open(ctx, collect.ClientOptions(a.timeout)...)
	return client, config, err
}

func (a *app) printWarnings(warnings []string) {
	var lines []string
	for _, warning := range warnings {
		lines = append(lines, "keepup: warning: "+show.Line(warning))
	}
	if len(lines) > 0 {
		fmt.Fprintln(a.Stderr, show.Shorten(strings.Join(lines, "\n")))
	}
}
