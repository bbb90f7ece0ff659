package testbed

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// Process is a program that we started, and so may end.
type Process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// StartProcess runs a program with its output appended to the file log. Where
// the system allows it, the program cannot outlive this one.
func StartProcess(log string, env []string, program string, args ...string) (*Process, error) {
	output, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = output.Close() }()

	p := &Process{cmd: exec.Command(program, args...), log: log, exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.Env = output, output, append(os.Environ(), env...)
	// A group of its own, so that Ctrl-C reaches us alone and we stop things in order.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(p.cmd.SysProcAttr)
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// ID is the process's, in the system.
func (p *Process) ID() int { return p.cmd.Process.Pid }

// Kill ends the process as a crash would. A nil Process is ignored.
func (p *Process) Kill() {
	if p != nil {
		_ = p.cmd.Process.Kill()
		<-p.exited
	}
}

// Stop asks the process to end, and fails unless it does so cleanly.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-p.exited:
	case <-time.After(time.Minute):
		p.Kill()
	}
	if !p.cmd.ProcessState.Success() {
		return p.failed("ended with " + p.cmd.ProcessState.String())
	}
	return nil
}

// Await returns once ready succeeds, and fails early if the process ends.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return p.failed("ended with " + p.cmd.ProcessState.String())
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), p.failed("is not ready: "+err.Error()))
		case <-time.After(25 * time.Millisecond):
		}
	}
}

func (p *Process) failed(what string) error {
	text, _ := os.ReadFile(p.log)
	return fmt.Errorf("%s %s; its log ends:\n%s", filepath.Base(p.cmd.Path), what, text[max(len(text)-3000, 0):])
}

// reservations has a UDP socket at each port that has been given out. That keeps
// the test programs that run at once from choosing the same port before one listens on it.
var reservations sync.Map

// FreeAddress returns a loopback address that nothing listens on. The port is
// below the ephemeral range, where no outgoing connection can take it first.
func FreeAddress() string {
	for {
		address := fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(20000))
		reservation, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		reservations.Store(address, reservation)
		if listener, err := net.Listen("tcp", address); err == nil {
			_ = listener.Close()
			return address
		}
	}
}
