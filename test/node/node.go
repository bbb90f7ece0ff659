package node

import (
	"context"
	"embed"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes"

	"keyward.dev/keyward/test/testbed"
)

// IP is the node's address, and the API server's. It is the only one outside themselves that pods can reach.
const IP = "192.0.2.1"

//go:embed config
var configFiles embed.FS

// Node is a running cluster of one node. Its processes end with their namespaces, so there is nothing to stop.
type Node struct {
	*testbed.Cluster
	// Client is an administrator's.
	Client kubernetes.Interface
	// Root is the top of the checkout.
	Root string

	release string
}

func start(ctx context.Context, dir, release string) (*Node, error) {
	if err := checkNetworkIsNew(); err != nil {
		return nil, err
	}
	root, err := testbed.Root()
	if err != nil {
		return nil, err
	}
	cluster, err := testbed.Start(ctx, testbed.Options{Dir: dir, Release: release, NodeIP: IP})
	if err != nil {
		return nil, err
	}
	n := &Node{Cluster: cluster, Root: root, release: release}
	n.Client, err = kubernetes.NewForConfig(cluster.Config)
	if err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{
		n.writeConfig,
		n.startScheduler,
		n.startContainerd,
		n.importIdleImage,
		n.startKubelet,
		n.importKeyward,
		func(ctx context.Context) error { return n.Install(ctx) },
	} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return n, nil
}

// checkNetworkIsNew keeps a variable that was set by mistake from starting a kubelet on the machine itself.
func checkNetworkIsNew() error {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(addresses, func(address net.Addr) bool { return address.String() == IP+"/32" }) {
		return fmt.Errorf("%s is set outside the node's namespaces; unset it", dirVariable)
	}
	return nil
}

// Built returns the path of something that `make test-node` has built.
func (n *Node) Built(name string) string { return filepath.Join(n.Root, "dist", "node", name) }

func (n *Node) runtime(path string) string {
	return filepath.Join(n.Root, "bin", "container-runtime", path)
}

func (n *Node) config(name string) string { return filepath.Join(n.Dir, "config", name) }

func (n *Node) writeConfig(context.Context) error {
	files, err := configFiles.ReadDir("config")
	if err != nil {
		return err
	}
	if err := os.Mkdir(n.config(""), 0o700); err != nil {
		return err
	}
	fill := strings.NewReplacer("${RUNTIME}", n.runtime(""), "${CONFIG}", n.config(""), "${IDLE_IMAGE}", IdleImage)
	for _, file := range files {
		text, err := configFiles.ReadFile("config/" + file.Name())
		if err != nil {
			return err
		}
		// One of them is a script.
		if err := os.WriteFile(n.config(file.Name()), []byte(fill.Replace(string(text))), 0o700); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) startKubernetes(program string, args ...string) (*testbed.Process, error) {
	path := filepath.Join(n.Root, "bin", "kubernetes-"+n.release, "bin", program)
	return testbed.StartProcess(filepath.Join(n.Dir, program+".log"), nil, path, append(args, "--kubeconfig="+n.Kubeconfig)...)
}

func (n *Node) startScheduler(context.Context) error {
	_, err := n.startKubernetes("kube-scheduler", "--leader-elect=false", "--secure-port=0")
	return err
}

func (n *Node) startContainerd(ctx context.Context) error {
	// The wrapper of runc comes first.
	path := "PATH=" + strings.Join([]string{n.config(""), n.runtime("usr/bin"), os.Getenv("PATH")}, ":")
	containerd, err := testbed.StartProcess(filepath.Join(n.Dir, "containerd.log"), []string{path},
		n.runtime("usr/bin/containerd"), "--config="+n.config("containerd.toml"))
	if err != nil {
		return err
	}
	return containerd.Await(ctx, func(ctx context.Context) error {
		_, err := run(n.ctr(ctx, "version"))
		return err
	})
}

func (n *Node) startKubelet(ctx context.Context) error {
	kubelet, err := n.startKubernetes("kubelet", "--config="+n.config("kubelet.yaml"), "--node-ip="+IP)
	if err != nil {
		return err
	}
	return kubelet.Await(ctx, func(ctx context.Context) error {
		_, err := n.Kubectl(ctx, "", "wait", "node/node", "--for=condition=Ready", "--timeout=5s")
		return err
	})
}

func (n *Node) ctr(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, n.runtime("usr/bin/ctr"), append([]string{"--namespace=k8s.io"}, args...)...)
}

// run returns all that a command has printed, which is in the error too.
func run(cmd *exec.Cmd) (string, error) {
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", strings.Join(cmd.Args, " "), err, output)
	}
	return string(output), err
}
