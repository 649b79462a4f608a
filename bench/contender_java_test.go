//go:build linux

package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

func parallelConsumerCommand(b *testing.B, j job) *exec.Cmd {
	classpath, err := testbed.Classpath(b.Context(), "io.confluent.parallelconsumer:parallel-consumer-core:0.5.3.3")
	if err != nil {
		b.Fatal(err)
	}
	// The throughput collector, and a heap that never has to grow.
	return exec.CommandContext(b.Context(), "java", "-cp", classpath, "-XX:+UseParallelGC", "-Xms2g", "-Xmx2g",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "ParallelConsumerPeer.java",
		strings.Join(j.Brokers, ","), j.Group, j.Topic,
		fmt.Sprint(keySpace), fmt.Sprint(j.Keys), fmt.Sprint(j.Work.Milliseconds()), fmt.Sprint(j.Concurrency), fmt.Sprint(j.WarmUp))
}
