//go:build linux

// Package testbed runs private instances of the real servers for tests, on free loopback ports. A
// server that is missing fails the test, and -short skips the tests that need one. It is not part of
// the binary.
package testbed

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"
)

// T is the part of a test that a server needs. Suite provides it for servers that tests share.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
	TempDir() string
}

// Patience bounds every wait for a condition. It is long, since it only matters when a test fails.
const Patience = time.Minute

// Eventually waits until check succeeds.
func Eventually(t T, what string, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(20 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s: %v", what, err)
		}
	}
}

// Must fails the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// FreeAddress is a loopback address that stays the test's own even while nothing listens on it. The
// port is below those of outgoing connections, and a UDP socket keeps other test processes off it.
func FreeAddress(t T) string {
	t.Helper()
	var config net.ListenConfig
	for range 1000 {
		address := fmt.Sprintf("127.0.0.1:%d", 20000+rand.IntN(12000))
		claim, err := config.ListenPacket(context.Background(), "udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if isFree(address) {
			return address
		}
	}
	t.Fatalf("no free port")
	return ""
}

// isFree holds off forks, since a child would keep the probe's port until it has started its program.
func isFree(address string) bool {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	var config net.ListenConfig
	probe, err := config.Listen(context.Background(), "tcp", address)
	return err == nil && probe.Close() == nil
}

// SkipIfShort skips, under -short, a test that needs a server or a build. A Suite cannot skip, so a test
// calls this before it uses a shared server.
func SkipIfShort(t T) {
	t.Helper()
	if !testing.Short() {
		return
	}
	if test, isTest := t.(testing.TB); isTest {
		test.Skip("-short runs no server and builds nothing")
	}
	t.Fatalf("a test uses a shared server under -short; call testbed.SkipIfShort first")
}

// SourceFile is the path of a file of the repository, from the directory of any test.
func SourceFile(name string) string {
	root, _ := os.Getwd()
	for root != filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			break
		}
		root = filepath.Dir(root)
	}
	return filepath.Join(root, name)
}

// Find is the path of the first of some programs that is installed. Under -short it skips the test.
func Find(t T, names ...string) string {
	t.Helper()
	SkipIfShort(t)
	for _, name := range names {
		for _, candidate := range []string{name, "/usr/sbin/" + name} {
			if path, err := exec.LookPath(candidate); err == nil {
				return path
			}
		}
	}
	t.Fatalf("%s is not installed; scripts/test.sh installs it", names[0])
	return ""
}

// Process is a program that a test can stop, pause and start again. It dies with the test.
type Process struct {
	Path string
	Args []string
	Env  []string // added to this process's
	// With a Valve, the program's output goes through a pipe, which is not read while the valve is locked.
	Valve  *sync.RWMutex
	As     *syscall.Credential // nil for this process's user
	Dir    string              // empty for one of its own
	Ending syscall.Signal      // for Kill; 0 for SIGKILL

	t    T
	log  string
	mu   sync.Mutex
	cmd  *exec.Cmd
	done chan struct{}
}

// NewProcess prepares a program without starting it.
func NewProcess(t T, path string, args ...string) *Process {
	p := &Process{Path: path, Args: args, t: t, log: filepath.Join(t.TempDir(), "log")}
	t.Cleanup(p.Kill)
	return p
}

// Start starts the program, and does not wait for it to be ready.
func (p *Process) Start() {
	p.t.Helper()
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	Must(p.t, err)
	cmd := exec.CommandContext(context.Background(), p.Path, p.Args...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = append(os.Environ(), p.Env...), cmp.Or(p.Dir, filepath.Dir(p.log)), log, log
	if p.Valve != nil {
		cmd.Stdout = valved{p.Valve, log}
		cmd.Stderr = cmd.Stdout
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true, Credential: p.As}
	Must(p.t, cmd.Start())
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		_ = log.Close()
		close(done)
	}()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cmd, p.done = cmd, done
}

type valved struct {
	valve *sync.RWMutex
	log   *os.File
}

func (v valved) Write(p []byte) (int, error) {
	v.valve.RLock()
	defer v.valve.RUnlock()
	return v.log.Write(p)
}

func (p *Process) current() (*exec.Cmd, chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cmd, p.done
}

// Running reports whether the program has been started and has not ended.
func (p *Process) Running() bool {
	cmd, done := p.current()
	select {
	case <-done:
		return false
	default:
		return cmd != nil
	}
}

// PID is that of the last start.
func (p *Process) PID() int {
	cmd, _ := p.current()
	return cmd.Process.Pid
}

// Signal signals the program and its children.
func (p *Process) Signal(signal syscall.Signal) {
	if p.Running() {
		_ = syscall.Kill(-p.PID(), signal)
	}
}

// Wait waits for the program to end, and returns its exit status.
func (p *Process) Wait() int {
	p.t.Helper()
	cmd, done := p.current()
	select {
	case <-done:
	case <-time.After(Patience):
		p.t.Fatalf("%s did not end:\n%s", p.Path, p.Log())
	}
	return cmd.ProcessState.ExitCode()
}

// Kill is kill -9.
func (p *Process) Kill() {
	if p.Running() {
		p.Signal(cmp.Or(p.Ending, syscall.SIGKILL))
		p.Wait()
	}
}

// Log is all that the program has printed.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.log)
	return string(log)
}

// Await waits until ready succeeds, and fails at once if the program ends.
func (p *Process) Await(ready func() error) {
	p.t.Helper()
	Eventually(p.t, filepath.Base(p.Path), func() error {
		if !p.Running() {
			p.t.Fatalf("%s ended:\n%s", p.Path, p.Log())
		}
		return ready()
	})
}

func awaitPort(p *Process, address string) {
	p.Await(func() error {
		conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
		if err == nil {
			err = conn.Close()
		}
		return err
	})
}

// Run runs a program to its end, and returns what it printed.
func Run(t T, path string, args ...string) string {
	t.Helper()
	p := NewProcess(t, path, args...)
	p.Start()
	if status := p.Wait(); status != 0 {
		t.Fatalf("%s ended with status %d:\n%s", path, status, p.Log())
	}
	return p.Log()
}
