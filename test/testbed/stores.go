package testbed

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// serverFolders are those under bin into which `make servers` installs programs.
var serverFolders = []string{"servers/bin", "mysql/bin", "valkey/bin", "mariadb/usr/sbin", "mariadb/usr/bin"}

// Server finds a program among those that `make test` installs, or else on PATH.
func Server(name string) (path string, missing error) {
	if root, err := Root(); err == nil {
		for _, folder := range serverFolders {
			if path, err := exec.LookPath(filepath.Join(root, "bin", folder, name)); err == nil {
				return path, nil
			}
		}
	}
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	return "", fmt.Errorf("%s is not under bin or on PATH; `make test` installs the servers where micromamba is present, from the conda-forge packages vault, moto, flask, flask-cors, postgresql, mysql-server, valkey-server and kubernetes-helm, and MariaDB from Debian's packages; promtool comes with Prometheus", name)
}

// Skipper is the part of testing.TB that NeedServer uses.
type Skipper interface {
	Skip(args ...any)
	Fatal(args ...any)
}

// NeedServer skips a test under -short. Otherwise it skips one whose server is missing, or under CI=true fails it.
func NeedServer(t Skipper, name string) {
	if testing.Short() {
		t.Skip("it needs " + name + ", and -short starts no server")
	}
	if _, missing := Server(name); missing != nil && os.Getenv("CI") == "true" {
		t.Fatal(missing)
	} else if missing != nil {
		t.Skip(missing)
	}
}

// Vault is a development server, with a KV version 2 engine at "secret".
type Vault struct {
	// Address is the base URL, and Token the root token.
	Address, Token string
	*Process
}

// StartVault starts a Vault on loopback, with its files in dir. settings are added to its configuration file.
func StartVault(ctx context.Context, dir string, settings ...string) (*Vault, error) {
	address, token := FreeAddress(), rand.Text()
	// Without the setting, Vault also listens for its cluster on the next port up.
	config := filepath.Join(dir, "vault.hcl")
	if err := os.WriteFile(config, []byte("disable_clustering = true\n"+strings.Join(settings, "\n")), 0o600); err != nil {
		return nil, err
	}
	process, err := startServer(dir, "vault", "server", "-dev", "-dev-no-store-token", "-config="+config,
		"-dev-listen-address="+address, "-dev-root-token-id="+token)
	if err != nil {
		return nil, err
	}
	v := &Vault{"http://" + address, token, process}
	if err := v.Await(ctx, v.ready); err != nil {
		v.Kill()
		return nil, err
	}
	return v, nil
}

// ready asks the engine, which is mounted some time after Vault calls itself healthy.
func (v *Vault) ready(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, v.Address+"/v1/secret/config", nil)
	if err != nil {
		return err
	}
	request.Header.Set("X-Vault-Token", v.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the KV engine answers %s", response.Status)
	}
	return nil
}

// Moto emulates AWS, Secrets Manager and STS included. It takes any credential.
type Moto struct {
	// Address is the base URL.
	Address string
	*Process
}

// StartMoto starts moto on loopback, with its files in dir.
func StartMoto(ctx context.Context, dir string) (*Moto, error) {
	address := FreeAddress()
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	process, err := startServer(dir, "moto_server", "-H", host, "-p", port)
	if err != nil {
		return nil, err
	}
	m := &Moto{"http://" + address, process}
	if err := m.Await(ctx, func(ctx context.Context) error {
		_, err := Get(ctx, m.Address+"/moto-api/data.json")
		return err
	}); err != nil {
		m.Kill()
		return nil, err
	}
	return m, nil
}

func startServer(dir, name string, args ...string) (*Process, error) {
	program, err := Server(name)
	if err != nil {
		return nil, err
	}
	return StartProcess(filepath.Join(dir, name+".log"), []string{"HOME=" + dir, "AWS_EC2_METADATA_DISABLED=true"}, program, args...)
}
