//go:build linux

package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"time"
)

// The contenders, as the tables and the environment variables name them.
const (
	noKafka          = "no-kafka"
	keepupLibrary    = "keepup"
	franzGo          = "franz-go"
	saramaGroup      = "sarama"
	kafkaGo          = "kafka-go"
	confluentGo      = "confluent-kafka-go"
	parallelConsumer = "parallel-consumer"
)

// goContenders each pass every value to handle until the context ends.
var goContenders = map[string]func(ctx context.Context, j job, handle func(value []byte)) error{
	noKafka:       callWithoutKafka,
	keepupLibrary: consumeWithKeepup,
	franzGo:       consumeWithFranzGo,
	saramaGroup:   consumeWithSarama,
	kafkaGo:       consumeWithKafkaGo,
	confluentGo:   consumeWithConfluent,
}

// job is one contender's orders for one run.
type job struct {
	backlog

	Contender   string
	Brokers     []string
	Group       string
	Work        time.Duration // each call sleeps this long
	Concurrency int           // 0 leaves the contender's default
	WarmUp      int           // if set, print readyLine after this many records, and time the arrival of the rest
}

const readyLine = "ready"

// outcome is the last line that a contender prints. Java leaves out allocations and memory.
type outcome struct {
	Calls       int
	Elapsed     time.Duration // from the first call, so that joining the group is left out
	Allocations uint64
	PeakBytes   int64
	Latencies   []time.Duration

	bareLatencies []time.Duration // of the same records; BenchmarkLatency adds them
}

func playConsumer(args []string) error {
	var j job
	if err := json.Unmarshal([]byte(args[0]), &j); err != nil {
		return err
	}
	if os.Getenv(profileVariable) == j.Contender {
		file, err := os.Create(j.Contender + ".prof")
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	result, err := consumeAll(j)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(result)
}

func consumeAll(j job) (outcome, error) {
	if j.Contender == noKafka {
		j.Keys = len(callsPerLane(j))
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	h, stopped := newHandler(j), make(chan error, 1)
	go func() { stopped <- goContenders[j.Contender](ctx, j, h.handle) }()
	select {
	case err := <-stopped:
		return outcome{}, errors.Join(errors.New("stopped before the last record"), err)
	case err := <-h.done:
		if err != nil {
			return outcome{}, err
		}
	}
	stop()
	if err := <-stopped; err != nil && !errors.Is(err, context.Canceled) {
		return outcome{}, err
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	peak, err := peakResidentBytes()
	return outcome{
		Calls: h.calls(), Elapsed: h.finished.Sub(h.started),
		Allocations: memory.Mallocs, PeakBytes: peak, Latencies: h.latencies,
	}, err
}

// peakResidentBytes reads VmHWM, which unlike getrusage does not start from the parent's size.
func peakResidentBytes() (int64, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10, err
}
