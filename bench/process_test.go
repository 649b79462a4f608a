//go:build linux

package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/keepup-kafka/keepup/internal/testbed"
)

// runDeadline ends a contender that has lost a record and would wait for ever.
const runDeadline = 3 * time.Minute

// process is a contender that is consuming a whole topic in a new group.
type process struct {
	b        *testing.B
	job      job
	cmd      *exec.Cmd
	stdout   *bufio.Reader
	stderr   bytes.Buffer
	deadline *time.Timer
}

func runContender(b *testing.B, kafka *testbed.Cluster, j job) outcome {
	return startContender(b, kafka, j).awaitOutcome()
}

func startContender(b *testing.B, kafka *testbed.Cluster, j job) *process {
	j.Brokers, j.Group = kafka.Brokers, testbed.Name("group")
	p := &process{b: b, job: j, cmd: contenderCommand(b, j)}
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	p.cmd.Stderr = &p.stderr
	stdout, err := p.cmd.StdoutPipe()
	if err != nil {
		b.Fatal(err)
	}
	if err := p.cmd.Start(); err != nil {
		b.Fatal(err)
	}
	p.stdout = bufio.NewReader(stdout)
	p.deadline = time.AfterFunc(runDeadline, func() { _ = p.cmd.Process.Kill() })
	return p
}

// awaitReady waits until the job's warm-up records have been handled.
func (p *process) awaitReady() {
	if line, _ := p.stdout.ReadString('\n'); line != readyLine+"\n" {
		p.awaitExit()
		p.b.Fatalf("%s printed %q, want %q", p.job.Contender, line, readyLine)
	}
}

func (p *process) awaitOutcome() outcome {
	line, _ := p.stdout.ReadBytes('\n') // awaitExit says why there is none
	p.awaitExit()
	var result outcome
	if err := json.Unmarshal(line, &result); err != nil {
		p.b.Fatalf("%s printed %q: %v", p.job.Contender, line, err)
	}
	if result.Calls != p.job.Records {
		p.b.Fatalf("%s made %d calls for %d records", p.job.Contender, result.Calls, p.job.Records)
	}
	return result
}

func (p *process) awaitExit() {
	err := p.cmd.Wait()
	if !p.deadline.Stop() {
		p.b.Fatalf("%s did not finish within %s\n%s", p.job.Contender, runDeadline, &p.stderr)
	}
	if err != nil {
		p.b.Fatalf("%s: %v\n%s", p.job.Contender, err, &p.stderr)
	}
}

func contenderCommand(b *testing.B, j job) *exec.Cmd {
	if j.Contender == parallelConsumer {
		return parallelConsumerCommand(b, j)
	}
	orders, err := json.Marshal(j)
	if err != nil {
		b.Fatal(err)
	}
	return roleCommand(b, "consumer", string(orders))
}
