//go:build unix

package cli_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

var kills = flag.Int("kills", 12, "how often to kill a replay")

func (o *office) startReplay(flags ...string) *testbed.Process {
	self, err := os.Executable()
	cmd := exec.Command(self, append([]string{"dlt", "replay", o.dlt, "--execute", "--timeout", "1m", "-b", strings.Join(o.Brokers, ",")}, flags...)...)
	cmd.Env = []string{beKeepup + "=1"}
	return o.Start(cmd, err)
}

// awaitWrite returns as soon as the process has written something, or has ended. It does not rest, to catch a transaction open.
func (o *office) awaitWrite(p *testbed.Process, beyond int64) {
	for deadline := time.Now().Add(testbed.Patience); o.written() <= beyond; {
		select {
		case <-p.Exited():
			return
		default:
		}
		if time.Now().After(deadline) {
			o.t.Fatal("the replay writes nothing")
		}
	}
}

// expectEachOnce also checks each partition's order.
func (o *office) expectEachOnce(perPartition int, partitions int) {
	o.t.Helper()
	for i, record := range o.expectRecords(o.topic, perPartition*partitions) {
		if want := fmt.Sprint("order ", i/perPartition, "/", i%perPartition); string(record.Value) != want {
			o.t.Fatalf("record %d is %q, want %q", i, record.Value, want)
		}
	}
	o.expectCount(0)
}

func TestReplayKilledAtRandomPointsSendsEachRecordOnce(t *testing.T) {
	const partitions, batch = 3, 100
	o, random := newOffice(t, testbed.Kafka(t), partitions), rand.New(rand.NewPCG(7, 7))
	perPartition := *kills * batch
	for partition := range int32(partitions) {
		o.Produce(o.letters(partition, perPartition)...)
	}
	for range *kills {
		before := o.written()
		p := o.startReplay("--rate", fmt.Sprint(4*batch))
		// It dies while it starts, as it aborts the last run's transaction, or around its first or second commit.
		o.awaitWrite(p, before+[]int64{-1, 0, partitions, partitions, batch + 2*partitions}[random.IntN(5)])
		// Short waits are as likely as long ones, as a fast machine keeps a transaction open for about a millisecond.
		time.Sleep(time.Duration(random.IntN(1<<random.IntN(17))) * time.Microsecond)
		p.Kill()
	}
	committed := o.count("--status", "replayed")
	o.run("replay", "--execute").expect(0)
	o.expectEachOnce(perPartition, partitions)
	t.Logf("%d killed runs committed %d records, and %d were aborted", *kills, committed, len(o.readAs(o.topic, true))-partitions*perPartition)
}

func TestReplaysAtOnceSendEachRecordOnce(t *testing.T) {
	for name, ids := range map[string][]string{"one id": {"", "", ""}, "ids of their own": {testbed.Name("a"), testbed.Name("b"), ""}} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t, testbed.Kafka(t), 2)
			o.Produce(append(o.letters(0, 500), o.letters(1, 500)...)...)
			var running sync.WaitGroup
			for _, id := range ids {
				flags := []string{"--execute", "--rate", "1000"}
				if id != "" {
					flags = append(flags, "--transactional-id", id)
				}
				running.Go(func() {
					if r := o.run("replay", flags...); r.code != 0 {
						r.expect(2, "another replay or discard of this topic has taken over", "run the same command again")
					}
				})
			}
			running.Wait()
			o.awaitMarkers(o.topic)
			o.run("replay", "--execute").expect(0)
			o.expectEachOnce(500, 2)
		})
	}
}

func TestFrozenReplayCannotRepeatWhatItsSuccessorSent(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 1)
	o.Produce(o.letters(0, 1000)...)
	frozen := o.startReplay("--rate", "10")
	o.awaitWrite(frozen, 0)
	o.check(frozen.Signal(syscall.SIGSTOP))
	o.run("replay", "--execute").expect(0)
	o.check(frozen.Signal(syscall.SIGCONT))
	if code := frozen.ExitCode(); code != 2 || !strings.Contains(frozen.Output(), "taken over") {
		t.Errorf("exit %d", code)
	}
	o.expectEachOnce(1000, 1)
}

func TestInterruptedReplayAbortsNothingAndContinues(t *testing.T) {
	o := newOffice(t, testbed.Kafka(t), 1)
	letters := o.letters(0, 1000)
	for i := 0; i < len(letters); i += 250 { // with markers between them
		o.Begin(letters[i : i+250]...).End(kgo.TryCommit)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	var output syncBuffer
	code := make(chan int)
	go func() {
		code <- run(ctx, &output, &output, o.Cluster, "dlt", "replay", o.dlt, "--execute", "--rate", "10")
	}()
	testbed.Eventually(t, func() error {
		if !strings.Contains(output.String(), "] replayed ") || o.written() == 0 {
			return fmt.Errorf("no progress bar in %s", output.String())
		}
		return nil
	})
	interrupt()
	if got := <-code; got != 2 {
		t.Errorf("exit %d", got)
	}
	o.awaitMarkers(o.topic)
	sent := len(o.readAs(o.topic, true))
	result{t: t, stdout: output.String()}.expect(0, fmt.Sprintf("Replayed %d of 1,000", sent), "interrupted: run the same command again")

	o.run("replay", "--execute").expect(0, fmt.Sprintf("Replayed %d of %[1]d ", 1000-sent))
	o.expectEachOnce(1000, 1)
}

type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
