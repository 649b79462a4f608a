package testbed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Postgres is a PostgreSQL server on loopback, with its data in a temporary directory.
type Postgres struct {
	programs, dir, port string
	settings            []string
	asOwner             []string // what runs a program as the data's owner
	process             *Process
	releasePort         func() error
}

// StartPostgres starts a server with "name=value" settings, and returns once it serves.
func StartPostgres(ctx context.Context, settings ...string) (_ *Postgres, err error) {
	p := &Postgres{settings: settings}
	if p.programs, err = postgresPrograms(); err != nil {
		return nil, err
	}
	address, release, err := freeAddress(ctx)
	if err != nil {
		return nil, err
	}
	_, p.port, _ = net.SplitHostPort(address)
	p.releasePort = release
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	if p.dir, err = os.MkdirTemp("", "keepup-postgres-"); err != nil {
		return nil, err
	}
	if err := p.leaveRoot(); err != nil {
		return nil, err
	}
	if err := run(p.server("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C")); err != nil {
		return nil, err
	}
	return p, p.Start(ctx)
}

// DedicatedPostgres starts a server that this test alone uses and may break.
func DedicatedPostgres(t testing.TB, settings ...string) *Postgres {
	t.Helper()
	NeedApache(t, "it needs PostgreSQL")
	p, err := StartPostgres(t.Context(), settings...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func postgresPrograms() (string, error) {
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		return filepath.Dir(debian[len(debian)-1]), nil
	}
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		return "", errors.New("PostgreSQL's initdb is not installed: on Debian, apt-get install --no-install-recommends postgresql")
	}
	return filepath.Dir(initdb), nil
}

// leaveRoot gives the server to the package's own account, as it refuses to run as root.
func (p *Postgres) leaveRoot() error {
	if os.Geteuid() != 0 {
		return nil
	}
	owner, err := user.Lookup("postgres")
	if err != nil {
		return err
	}
	// Changing user clears the signal that ends a child with the test binary, so it is set again.
	p.asOwner = []string{"setpriv", "--reuid", owner.Uid, "--regid", owner.Gid, "--clear-groups", "--pdeathsig", "QUIT"}
	return os.Chown(p.dir, must(strconv.Atoi(owner.Uid)), must(strconv.Atoi(owner.Gid)))
}

func (p *Postgres) server(program string, args ...string) *exec.Cmd {
	line := append(append([]string{}, p.asOwner...), filepath.Join(p.programs, program), "-D", filepath.Join(p.dir, "data"))
	cmd := exec.Command(line[0], append(line[1:], args...)...)
	cmd.Dir = p.dir
	return cmd
}

// Start brings back a server after Crash.
func (p *Postgres) Start(ctx context.Context) (err error) {
	args := []string{"-h", "127.0.0.1", "-p", p.port, "-k", ""}
	for _, setting := range p.settings {
		args = append(args, "-c", setting)
	}
	log := filepath.Join(p.dir, fmt.Sprint("log-", time.Now().UnixNano()))
	if p.process, err = StartProcess(p.server("postgres", args...), log); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for p.Client(ctx, "pg_isready", p.url("postgres")).Run() != nil {
		select {
		case <-time.After(pollInterval):
		case <-p.process.Exited():
			return errors.New("PostgreSQL exited:\n" + p.process.Output())
		case <-ctx.Done():
			return fmt.Errorf("start PostgreSQL: %w:\n%s", ctx.Err(), p.process.Output())
		}
	}
	return nil
}

// Crash stops the server with no checkpoint and no goodbye, so that it must recover from its log.
func (p *Postgres) Crash() {
	_ = p.process.Signal(syscall.SIGQUIT) // it may have exited already
	<-p.process.Exited()
}

// Close stops the server and removes its data.
func (p *Postgres) Close() {
	if p.process != nil {
		p.Crash()
	}
	_ = p.releasePort()
	_ = os.RemoveAll(p.dir)
}

// Database creates an empty database and returns its URL.
func (p *Postgres) Database(t testing.TB) string {
	t.Helper()
	name := strings.ReplaceAll(Name("db"), "-", "_")
	if err := run(p.Client(t.Context(), "psql", p.url("postgres"), "--no-psqlrc", "--command", "CREATE DATABASE "+name)); err != nil {
		t.Fatal(err)
	}
	return p.url(name)
}

// Client returns a command that runs one of PostgreSQL's programs, such as pg_dump, on a database.
func (p *Postgres) Client(ctx context.Context, program, url string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, filepath.Join(p.programs, program), append([]string{"--dbname", url}, args...)...)
}

func (p *Postgres) url(database string) string {
	return "postgres://postgres@127.0.0.1:" + p.port + "/" + database + "?sslmode=disable"
}
