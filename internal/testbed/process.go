package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Process is a child whose output goes to a file.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

// StartProcess starts cmd and appends its output to logPath. On Linux the
// child dies with the test binary, even when that panics or is killed.
func StartProcess(cmd *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	dieWithParent(cmd)

	p := &Process{cmd: cmd, logPath: logPath, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The kernel's "parent" is the thread that forked, so it must outlive the child.
		runtime.LockOSThread()
		defer close(p.exited)
		started <- cmd.Start()
		_ = cmd.Wait() // ExitCode reports it
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Pid returns the process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal sends the process a signal.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Kill ends the process at once and waits until it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have exited already
	<-p.exited
}

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// ExitCode waits for the process to end and returns its exit code.
func (p *Process) ExitCode() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// Output returns what the process has printed so far.
func (p *Process) Output() string {
	out, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(out)
}

func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd.Args[0], err, out)
	}
	return nil
}

// Java returns a command that runs a class or a .java file on Kafka's jars.
func Java(ctx context.Context, args ...string) (*exec.Cmd, error) {
	classpath, err := KafkaClasspath(ctx)
	if err != nil {
		return nil, err
	}
	return javaOn(ctx, classpath, args...), nil
}

func javaOn(ctx context.Context, classpath string, args ...string) *exec.Cmd {
	flags := []string{"-cp", classpath, "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"}
	return exec.CommandContext(ctx, "java", append(flags, args...)...)
}

// Python returns a command that runs a script with confluent-kafka, which is librdkafka.
func Python(ctx context.Context, args ...string) (*exec.Cmd, error) {
	const requirement = "confluent-kafka==2.16.2"
	dir, err := cached("python", requirement, func(dir string) error {
		return run(exec.CommandContext(ctx, "python3", "-m", "pip", "install", "--quiet", "--target", dir, requirement))
	})
	if err != nil {
		return nil, fmt.Errorf("install %s (needs Python 3 and pip): %w", requirement, err)
	}
	cmd := exec.CommandContext(ctx, "python3", args...)
	cmd.Env = append(os.Environ(), "PYTHONPATH="+dir, "PYTHONUNBUFFERED=1")
	return cmd, nil
}

// Start runs a command until the test ends, and shows its output if the test fails.
// It takes the results of Java and Python as they come.
func (c *Cluster) Start(cmd *exec.Cmd, err error) *Process {
	c.t.Helper()
	c.check(err)
	process, err := StartProcess(cmd, filepath.Join(c.t.TempDir(), "output"))
	c.check(err)
	c.t.Cleanup(func() {
		process.Kill()
		if c.t.Failed() {
			c.t.Logf("%s printed:\n%s", cmd.Args[0], process.Output())
		}
	})
	return process
}
