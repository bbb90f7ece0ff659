// Package testbed runs a real Kubernetes control plane on loopback: etcd,
// kube-apiserver and kube-controller-manager. It has no nodes, so no pod runs unless test/node adds one.
package testbed

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// controllers are those that act on Secrets, or that tests of them need.
const controllers = "garbagecollector,namespace,serviceaccount,serviceaccount-token,resourcequota,clusterrole-aggregation"

// nodeControllers are those that pods need as well: they make the pods, give them the API server's CA, and untaint the node.
const nodeControllers = "deployment,replicaset,statefulset,daemonset,job,cronjob,root-ca-cert-publisher,nodelifecycle"

// Root returns the top of the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	for err == nil && dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "test", "controlplane", "go.mod")); err == nil {
			return dir, nil
		}
		dir = filepath.Dir(dir)
	}
	return "", errors.Join(err, errors.New("run this inside Keyward's checkout"))
}

// readyPrograms is empty in tests, which always use the control plane that make builds.
var readyPrograms string

// UsePrograms has later clusters run the control plane in dir, which may lack kube-controller-manager.
func UsePrograms(dir string) { readyPrograms = dir }

func readyProgramsLackManager() bool {
	_, err := os.Stat(filepath.Join(readyPrograms, "kube-controller-manager"))
	return readyPrograms != "" && errors.Is(err, os.ErrNotExist)
}

// Programs returns the directory that has the control plane and kubectl.
func Programs(root string) string {
	return cmp.Or(readyPrograms, filepath.Join(root, "bin", "controlplane"))
}

// Options say what to start.
type Options struct {
	// Dir takes all the cluster's files.
	Dir string
	// Manifests are applied before the controller manager starts. Its garbage
	// collector takes up to 30 s to notice a CRD that comes later.
	Manifests []byte
	// Release, unless empty, is one that `make` has installed from conda-forge, such as 1.21.2.
	Release string
	// NodeIP, unless empty, prepares the cluster for a node at that address, which must be the first of its /24.
	// The API server then listens there and not on loopback, so it is only for a network namespace of the caller's own.
	NodeIP string
	// WithoutManager starts no kube-controller-manager, as happens anyway if the ready programs have none.
	WithoutManager bool
}

// Cluster is a running control plane.
type Cluster struct {
	Dir string
	// Config and Kubeconfig are an administrator's.
	Config     *rest.Config
	Kubeconfig string

	servers, kubectl         string
	release, etcdAddress     string
	nodeIP                   string
	etcd, apiServer, manager *Process
	stopAccountKeeper        context.CancelFunc
}

// Start starts a control plane. The caller must Stop it.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	programs := Programs(root)
	c := &Cluster{
		Dir: options.Dir, Kubeconfig: filepath.Join(options.Dir, "kubeconfig"),
		servers: programs, kubectl: filepath.Join(programs, "kubectl"), etcdAddress: FreeAddress(),
	}
	c.release = options.Release
	c.nodeIP = options.NodeIP
	if c.release != "" {
		c.servers = filepath.Join(root, "bin", "kubernetes-"+c.release, "bin")
	}
	startManager := c.startManager
	if options.WithoutManager || readyProgramsLackManager() {
		startManager = c.startAccountKeeper
	}
	for _, step := range []func(context.Context) error{
		c.writeCredentials,
		c.startEtcd,
		c.StartAPIServer,
		func(ctx context.Context) error { return c.install(ctx, options.Manifests) },
		startManager,
	} {
		if err := step(ctx); err != nil {
			c.Stop()
			return nil, err
		}
	}
	return c, nil
}

// Stop ends the cluster's processes. Nothing in it is worth a clean shutdown.
func (c *Cluster) Stop() {
	if c.stopAccountKeeper != nil {
		c.stopAccountKeeper()
	}
	c.manager.Kill()
	c.apiServer.Kill()
	c.etcd.Kill()
}

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }

// ip is where the API server listens.
func (c *Cluster) ip() string { return cmp.Or(c.nodeIP, "127.0.0.1") }

func (c *Cluster) chooseAddress() string {
	if c.nodeIP == "" {
		return FreeAddress()
	}
	return c.nodeIP + ":443"
}

// networkFlags gives the Service "kubernetes" the API server's own address if there is a node. Pods then reach it with no kube-proxy.
func (c *Cluster) networkFlags() []string {
	if c.nodeIP == "" {
		return []string{"--service-cluster-ip-range=10.0.0.0/24"}
	}
	network := netip.MustParsePrefix(c.nodeIP + "/24").Masked()
	return []string{"--service-cluster-ip-range=" + network.String(), "--kubelet-preferred-address-types=InternalIP"}
}

func (c *Cluster) writeCredentials(context.Context) error {
	serving, servingKey, err := cert.GenerateSelfSignedCertKey(c.ip(), nil, nil)
	if err != nil {
		return err
	}
	// RSA, as kubeadm has it: unlike ECDSA it signs the same token alike each time.
	signer, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	accountKey, err := keyutil.MarshalPrivateKeyToPEM(signer)
	if err != nil {
		return err
	}
	c.Config = &rest.Config{Host: "https://" + c.chooseAddress(), BearerToken: rand.Text(), QPS: -1}
	c.Config.CAData = serving
	return errors.Join(
		os.MkdirAll(c.Dir, 0o700),
		os.WriteFile(c.path("serving.crt"), serving, 0o600),
		os.WriteFile(c.path("serving.key"), servingKey, 0o600),
		os.WriteFile(c.path("accounts.key"), accountKey, 0o600),
		os.WriteFile(c.path("tokens.csv"), []byte(c.Config.BearerToken+",admin,admin,system:masters\n"), 0o600),
		WriteKubeconfig(c.Kubeconfig, c.Config),
	)
}

// WriteKubeconfig writes a kubeconfig with config's server, CA and token.
func WriteKubeconfig(path string, config *rest.Config) error {
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"testbed": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"testbed": {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{"testbed": {Cluster: "testbed", AuthInfo: "testbed"}},
		CurrentContext: "testbed",
	}, path)
}

func (c *Cluster) start(program string, args ...string) (*Process, error) {
	return StartProcess(c.path(program+".log"), nil, filepath.Join(c.servers, program), args...)
}

func (c *Cluster) startEtcd(ctx context.Context) (err error) {
	clients, peers := "http://"+c.etcdAddress, "http://"+FreeAddress()
	c.etcd, err = c.start("etcd", "--data-dir="+c.path("etcd"), "--unsafe-no-fsync", "--quota-backend-bytes=8000000000",
		"--listen-client-urls="+clients, "--advertise-client-urls="+clients,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)
	if err != nil {
		return err
	}
	return c.etcd.Await(ctx, func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.etcdAddress)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// StopAPIServer leaves the rest running, and what is stored as it is.
func (c *Cluster) StopAPIServer() { c.apiServer.Kill() }

// StartAPIServer starts it at the address that it had.
func (c *Cluster) StartAPIServer(ctx context.Context) (err error) {
	flags := append(c.networkFlags(), "--etcd-servers=http://"+c.etcdAddress,
		"--bind-address="+c.ip(), "--advertise-address="+c.ip(), "--endpoint-reconciler-type=none",
		"--secure-port="+c.Config.Host[strings.LastIndex(c.Config.Host, ":")+1:],
		"--tls-cert-file="+c.path("serving.crt"), "--tls-private-key-file="+c.path("serving.key"),
		"--token-auth-file="+c.path("tokens.csv"), "--authorization-mode=RBAC",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--service-account-issuer="+c.Config.Host,
		"--service-account-key-file="+c.path("accounts.key"), "--service-account-signing-key-file="+c.path("accounts.key"))
	c.apiServer, err = c.start("kube-apiserver", flags...)
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	return c.apiServer.Await(ctx, func(ctx context.Context) error {
		return core.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

func (c *Cluster) install(ctx context.Context, manifests []byte) error {
	if len(manifests) == 0 {
		return nil
	}
	if _, err := c.Kubectl(ctx, string(manifests), "apply", "-f", "-"); err != nil {
		return err
	}
	return c.apiServer.Await(ctx, func(ctx context.Context) error {
		_, err := c.Kubectl(ctx, "", "wait", "--for=condition=Established", "crd", "--all")
		return err
	})
}

func (c *Cluster) startManager(ctx context.Context) (err error) {
	flags := []string{
		"--kubeconfig=" + c.Kubeconfig, "--controllers=" + controllers,
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000",
		"--service-account-private-key-file=" + c.path("accounts.key"), "--root-ca-file=" + c.path("serving.crt"),
	}
	if c.nodeIP != "" {
		// The flag adds to what it was given before.
		flags = append(flags, "--controllers="+nodeControllers)
	}
	// These would listen on every address.
	if release, err := version.ParseGeneric(c.release); err == nil && release.LessThan(version.MajorMinor(1, 22)) {
		flags = append(flags, "--port=0")
	}
	c.manager, err = c.start("kube-controller-manager", flags...)
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	return c.manager.Await(ctx, func(ctx context.Context) error {
		_, err := core.ServiceAccounts("default").Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

// Kubectl runs the project's own kubectl against this cluster, and returns all that it printed.
func (c *Cluster) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, c.kubectl, append([]string{"--kubeconfig=" + c.Kubeconfig, "--cache-dir=" + c.path("cache")}, args...)...)
	var output bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = strings.NewReader(stdin), &output, &output, append(os.Environ(), "KUBERC=off")
	if err := cmd.Run(); err != nil {
		return output.String(), fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &output)
	}
	return output.String(), nil
}
