package testbed

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// nobody is the user that runs PostgreSQL for root, which it refuses to run as.
const nobody = 65534

// Postgres is a PostgreSQL server that checks passwords. Its superuser and its database are both called postgres.
type Postgres struct {
	// Address is HOST:PORT, and Password is the superuser's.
	Address, Password string

	process *Process
	dir     string
}

// StartPostgres starts a server on loopback. It has a folder of its own, because another user may have to reach that.
func StartPostgres(ctx context.Context) (*Postgres, error) {
	dir, err := os.MkdirTemp("", "keyward-postgres")
	if err != nil {
		return nil, err
	}
	p := &Postgres{Address: FreeAddress(), Password: rand.Text(), dir: dir}
	if err := p.start(ctx); err != nil {
		p.Stop()
		return nil, err
	}
	return p, nil
}

func (p *Postgres) start(ctx context.Context) error {
	data, passwordFile := filepath.Join(p.dir, "data"), filepath.Join(p.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(p.Password), 0o600); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		if err := errors.Join(os.Chown(p.dir, nobody, nobody), os.Chown(passwordFile, nobody, nobody)); err != nil {
			return err
		}
	}
	initdb, err := postgresCommand("initdb", "-D", data, "-U", "postgres", "-A", "scram-sha-256", "--pwfile="+passwordFile, "--no-sync", "--no-locale")
	if err != nil {
		return err
	}
	if output, err := exec.CommandContext(ctx, initdb[0], initdb[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w: %s", err, output)
	}

	host, port, err := net.SplitHostPort(p.Address)
	if err != nil {
		return err
	}
	server, err := postgresCommand("postgres", "-D", data, "-h", host, "-p", port, "-k", "", "-F")
	if err != nil {
		return err
	}
	isReady, err := postgresCommand("pg_isready", "-h", host, "-p", port, "-U", "postgres")
	if err != nil {
		return err
	}
	p.process, err = StartProcess(filepath.Join(p.dir, "postgres.log"), nil, server[0], server[1:]...)
	if err != nil {
		return err
	}
	return p.process.Await(ctx, func(ctx context.Context) error { return exec.CommandContext(ctx, isReady[0], isReady[1:]...).Run() })
}

// postgresCommand returns the command line that runs one of PostgreSQL's programs.
func postgresCommand(name string, args ...string) (command []string, err error) {
	program, err := Server(name)
	if err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		// A change of user clears the signal by which the program dies with its parent, so that is set again.
		command = []string{"setpriv", fmt.Sprint("--reuid=", nobody), fmt.Sprint("--regid=", nobody), "--clear-groups", "--pdeathsig=KILL"}
	}
	return append(append(command, program), args...), nil
}

// URL is that of the database postgres, for one user.
func (p *Postgres) URL(user, password string) string {
	address := url.URL{Scheme: "postgres", User: url.UserPassword(user, password), Host: p.Address, Path: "postgres", RawQuery: "sslmode=disable"}
	return address.String()
}

// Stop ends the server and its sessions, and removes its files. Killing it would leave its shared memory behind.
func (p *Postgres) Stop() {
	if p.process != nil {
		_ = p.process.cmd.Process.Signal(syscall.SIGQUIT)
		<-p.process.exited
	}
	_ = os.RemoveAll(p.dir)
}
