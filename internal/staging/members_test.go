package staging

import (
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// The clients.
const (
	java       = "java"
	librdkafka = "librdkafka"
	franzGo    = "franz-go"
	library    = "keepup"
)

// The ways to rebalance.
const (
	eager       = "eager" // classic protocol, range assignor
	cooperative = "cooperative"
	kip848      = "kip-848"
)

// A record's value tells the handler what to make of it. Any other value costs the handler a sleep.
const (
	poison  = "poison"  // cannot be handled, so its partition is held while the member's others go on
	hang    = "hang"    // the call never returns
	invalid = "invalid" // goes to the dead-letter topic
)

// service is how a group's members are configured. Times are in seconds.
type service struct {
	brokers, topics  []string
	group            string
	deadLetterTopic  string
	client, protocol string

	cost           float64 // of one record, on average
	warmUp         float64 // after each assignment, as to load state
	commitInterval float64
	batchRecords   int // in one poll
	fetchRecords   int // in one fetch of one partition

	commitEachBatch bool    // Java only: commitSync after each poll, in place of auto-commit
	pollInterval    float64 // Java only: max.poll.interval.ms, if not the default
	rangeAssignor   bool    // under KIP-848 too

	faultyAssignor *atomic.Bool           // franz-go only: while set, the last partition is left out
	outage         *atomic.Pointer[error] // library only: while set, the handler returns it
	blockOnFailure bool                   // library only
}

// member is one running consumer. All share an address, so the client id stands for the host.
type member interface {
	setCost(seconds float64)
	stop() // returns at once; the member then finishes its batch, commits and leaves
}

// host is a process whose threads are consumers. It takes these lines on its standard input:
//
//	start NAME KEY=VALUE...   a key with a dot is the client's own; the others are topics, cost, warmup and dlt
//	cost NAME SECONDS
//	stop NAME
type host struct {
	t       *testing.T
	input   io.Writer
	started atomic.Int64
}

func startHost(t *testing.T, kafka *testbed.Cluster, cmd *exec.Cmd) *host {
	input, err := cmd.StdinPipe()
	kafka.Start(cmd, err)
	return &host{t: t, input: input}
}

func (h *host) send(words ...any) {
	if _, err := fmt.Fprintln(h.input, words...); err != nil {
		h.t.Error(err)
	}
}

type hosted struct {
	host *host
	name int64
}

func (m hosted) setCost(seconds float64) { m.host.send("cost", m.name, seconds) }
func (m hosted) stop()                   { m.host.send("stop", m.name) }

func (h *host) start(s service, clientID string) member {
	settings := map[string]any{
		"topics": strings.Join(s.topics, ","), "cost": s.cost, "warmup": s.warmUp, "dlt": s.deadLetterTopic,
		"bootstrap.servers": strings.Join(s.brokers, ","), "group.id": s.group, "client.id": clientID,
		"auto.offset.reset": "earliest", "isolation.level": "read_committed", "enable.metrics.push": false,
		"auto.commit.interval.ms":   seconds(s.commitInterval).Milliseconds(),
		"max.partition.fetch.bytes": s.fetchRecords * recordBytes,
	}
	cooperativeAssignor := "cooperative-sticky"
	if s.client == java {
		cooperativeAssignor = "org.apache.kafka.clients.consumer.CooperativeStickyAssignor"
		settings["max.poll.records"], settings["enable.auto.commit"] = s.batchRecords, !s.commitEachBatch
		settings["fetch.max.wait.ms"] = fetchWait.Milliseconds()
		if s.pollInterval > 0 {
			settings["max.poll.interval.ms"] = seconds(s.pollInterval).Milliseconds()
		}
	} else {
		settings["enable.auto.offset.store"] = false
		settings["queued.min.messages"], settings["fetch.queue.backoff.ms"] = s.fetchRecords, 200
		settings["fetch.wait.max.ms"] = fetchWait.Milliseconds()
	}
	switch s.protocol { // both clients are eager by default
	case cooperative:
		settings["partition.assignment.strategy"] = cooperativeAssignor
	case kip848:
		settings["group.protocol"] = "consumer"
		if s.rangeAssignor {
			settings["group.remote.assignor"] = "range"
		}
	}

	m := hosted{h, h.started.Add(1)}
	words := []any{"start", m.name}
	for key, value := range settings {
		words = append(words, fmt.Sprint(key, "=", value))
	}
	h.send(words...)
	return m
}

const fetchWait = time.Second
