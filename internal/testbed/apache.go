package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Listener names a way into an Apache Kafka node.
type Listener string

// Every node has Plaintext, where the caller is a super user. A secure cluster has all four.
const (
	Plaintext     Listener = "PLAINTEXT"
	SASLOverTLS   Listener = "SASL_SSL"
	SASLPlaintext Listener = "SASL_PLAINTEXT"
	MutualTLS     Listener = "SSL"

	controller Listener = "CONTROLLER"
)

const clusterID = "dGVzdGJlZC1jbHVzdGVyMQ"

// ApacheOptions shapes a cluster. The zero value is one plaintext node.
type ApacheOptions struct {
	Nodes      int
	Secure     bool     // adds TLS, SASL and the ACL authorizer
	Heap       string   // default 512m
	Optimized  bool     // uses Java's full compiler, for benchmarks, at the price of a slower start
	Properties []string // extra lines for server.properties
	// TieredVersion runs that release of Kafka in place of KafkaVersion, with a slow remote tier.
	TieredVersion string
}

// Apache is a running Apache Kafka cluster.
type Apache struct {
	CA *Identity // signs the brokers' certificate, and is trusted for clients'

	options  ApacheOptions
	dir      string
	nodes    []*node
	releases []func() error
}

type node struct {
	id        int
	dir       string
	addresses map[Listener]string
	process   *Process
}

func (n *node) configPath() string { return filepath.Join(n.dir, "server.properties") }

// StartApache starts a cluster and returns once every node serves.
func StartApache(ctx context.Context, options ApacheOptions) (_ *Apache, err error) {
	options.Nodes = cmp.Or(options.Nodes, 1)
	a := &Apache{options: options, CA: NewCA()}
	if a.dir, err = os.MkdirTemp("", "keepup-kafka-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			a.Close()
		}
	}()
	for id := 1; id <= options.Nodes; id++ {
		if err := a.addNode(ctx, id); err != nil {
			return nil, err
		}
	}
	for _, step := range []func(context.Context, *node) error{a.format, a.launch, a.awaitStarted} {
		for _, n := range a.nodes {
			if err := step(ctx, n); err != nil {
				return nil, fmt.Errorf("start Apache Kafka node %d: %w", n.id, err)
			}
		}
	}
	return a, nil
}

// Brokers returns each node's address on a listener.
func (a *Apache) Brokers(listener Listener) []string {
	var brokers []string
	for _, n := range a.nodes {
		brokers = append(brokers, n.addresses[listener])
	}
	return brokers
}

// Node returns the process of the node with this broker id, to kill or to stall.
func (a *Apache) Node(id int32) *Process { return a.nodes[id-1].process }

// LogDir returns the directory that holds the partitions of the node with this broker id.
func (a *Apache) LogDir(id int32) string { return filepath.Join(a.nodes[id-1].dir, "data") }

// Restart brings back a node that was killed.
func (a *Apache) Restart(ctx context.Context, id int32) error {
	n := a.nodes[id-1]
	if err := a.launch(ctx, n); err != nil {
		return err
	}
	return a.awaitStarted(ctx, n)
}

// Close kills the nodes and removes their data.
func (a *Apache) Close() {
	for _, n := range a.nodes {
		if n.process != nil {
			n.process.Kill()
		}
	}
	for _, release := range a.releases {
		_ = release()
	}
	_ = os.RemoveAll(a.dir)
}

func (a *Apache) addNode(ctx context.Context, id int) error {
	n := &node{id: id, dir: filepath.Join(a.dir, fmt.Sprint(id)), addresses: map[Listener]string{}}
	a.nodes = append(a.nodes, n)
	for _, listener := range a.listeners() {
		address, release, err := freeAddress(ctx)
		if err != nil {
			return err
		}
		n.addresses[listener] = address
		a.releases = append(a.releases, release)
	}
	return os.Mkdir(n.dir, 0o750)
}

func (a *Apache) format(ctx context.Context, n *node) error {
	if err := os.WriteFile(n.configPath(), []byte(a.serverProperties(n)), 0o600); err != nil {
		return err
	}
	if first := a.nodes[0]; n != first {
		return n.copyFormat(first)
	}
	cmd, err := a.java(ctx, quickStart, "kafka.tools.StorageTool", "format", "-t", clusterID, "-c", n.configPath())
	if err != nil {
		return err
	}
	return run(cmd)
}

// java returns a command on the jars of the cluster's release.
func (a *Apache) java(ctx context.Context, args ...string) (*exec.Cmd, error) {
	if a.options.TieredVersion == "" {
		return Java(ctx, args...)
	}
	classpath, err := tieredClasspath(ctx, a.options.TieredVersion)
	if err != nil {
		return nil, err
	}
	return javaOn(ctx, classpath, args...), nil
}

// copyFormat saves a run of Java for each further node. A directory with no id is given one at the start.
func (n *node) copyFormat(from *node) error {
	data := filepath.Join(n.dir, "data")
	if err := os.CopyFS(data, os.DirFS(filepath.Join(from.dir, "data"))); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(data, "meta.properties"), fmt.Appendf(nil, "version=1\ncluster.id=%s\nnode.id=%d\n", clusterID, n.id), 0o600)
}

// quickStart leaves out Java's optimizing compiler, which short tests pay for and never gain from.
const quickStart = "-XX:TieredStopAtLevel=1"

func (a *Apache) launch(ctx context.Context, n *node) error {
	args := []string{"-Xmx" + cmp.Or(a.options.Heap, "512m"), "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info"}
	if !a.options.Optimized {
		args = append(args, quickStart)
	}
	cmd, err := a.java(context.WithoutCancel(ctx), append(args, "kafka.Kafka", n.configPath())...)
	if err != nil {
		return err
	}
	n.process, err = StartProcess(cmd, filepath.Join(n.dir, fmt.Sprintf("log-%d", time.Now().UnixNano())))
	return err
}

func (a *Apache) awaitStarted(ctx context.Context, n *node) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for !strings.Contains(n.process.Output(), "Kafka Server started") {
		select {
		case <-time.After(100 * time.Millisecond):
		case <-n.process.Exited():
			return errors.New("it exited:\n" + n.process.Output())
		case <-ctx.Done():
			return fmt.Errorf("%w:\n%s", ctx.Err(), n.process.Output())
		}
	}
	return nil
}
