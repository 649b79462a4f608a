//go:build linux

package bench

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

const (
	// exportersVariable lists the peers of BenchmarkServe, one a line: NAME URL [COMMAND].
	exportersVariable = "KEEPUP_BENCH_EXPORTERS"
	// brokerVariable gives a peer's command the broker's HOST:PORT.
	brokerVariable = "KEEPUP_BENCH_BROKER"
	// peerPatience leaves time to start a peer by hand.
	peerPatience = 3 * time.Minute
)

func parsePeers(setting string) ([]exporter, error) {
	var peers []exporter
	for line := range strings.Lines(setting) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		fields := regexp.MustCompile(`\s+`).Split(line, 3)
		if len(fields) < 2 {
			return nil, fmt.Errorf("%q: want NAME URL [COMMAND]", line)
		}
		peer := exporter{name: fields[0], url: fields[1], command: strings.Join(fields[2:], "")}
		if u, err := url.Parse(peer.url); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
			return nil, fmt.Errorf("%s: want a URL such as http://127.0.0.1:9308/metrics after the name, not %q", peer.name, peer.url)
		}
		if slices.ContainsFunc(peers, func(other exporter) bool { return other.name == peer.name || other.url == peer.url }) {
			return nil, fmt.Errorf("%s: an earlier line has the same name or URL", peer.name)
		}
		peers = append(peers, peer)
	}
	return peers, nil
}

// startPeer returns once the peer serves every group.
func startPeer(b *testing.B, kafka *testbed.Cluster, peer exporter, groups int) exporter {
	var exited <-chan struct{}
	if peer.command == "" {
		fmt.Printf("Point %s at the broker %s within %s.\n", peer.name, kafka.Brokers[0], peerPatience)
	} else {
		if _, err := scrapeOnce(b.Context(), peer.url); err == nil {
			b.Fatalf("%s: %s answers before its command has run: stop what serves it, or leave the command out", peer.name, peer.url)
		}
		cmd := exec.Command("sh", "-c", "exec "+peer.command)
		cmd.Dir, cmd.Env = b.TempDir(), append(os.Environ(), brokerVariable+"="+kafka.Brokers[0])
		exited = kafka.Start(cmd, nil).Exited()
		peer.pid = cmd.Process.Pid
	}
	ctx, cancel := context.WithTimeout(b.Context(), peerPatience)
	defer cancel()
	if err := errors.Join(peer.awaitGroups(ctx, groups, exited), refuseWrapper(peer.pid)); err != nil {
		b.Fatalf("%s: %v", peer.name, err)
	}
	return peer
}

func (e exporter) awaitGroups(ctx context.Context, groups int, exited <-chan struct{}) error {
	for {
		s, err := scrapeOnce(context.WithoutCancel(ctx), e.url) // so that the last error is the exporter's own
		if err == nil {
			err = s.covers(groups)
		}
		if err == nil {
			return nil
		}
		select {
		case <-exited:
			return errors.New("its command has exited")
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting: %w", err)
		case <-time.After(time.Second):
		}
	}
}

// refuseWrapper keeps a script's idle shell from being measured in the place of its child, which it ends, as nothing else would.
func refuseWrapper(pid int) error {
	listed, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid)) // none, if there is no such process
	children := strings.Fields(string(listed))
	if len(children) == 0 {
		return nil
	}
	for _, child := range children {
		if id, err := strconv.Atoi(child); err == nil {
			_ = syscall.Kill(id, syscall.SIGKILL) // it may have ended
		}
	}
	return errors.New("its command has a child process, which would not be measured: end the script with exec")
}
