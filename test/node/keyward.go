package node

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const (
	// SystemNamespace is where Keyward is installed.
	SystemNamespace = "keyward-system"

	keywardRepository = "localhost/keyward"
)

func (n *Node) importKeyward(ctx context.Context) error {
	return n.importFiles(ctx, os.DirFS(n.Built("image")), "--base-name="+keywardRepository)
}

// Install installs or upgrades Keyward with its chart. Each setting is as for Helm's --set, and all else
// but accountJobs has the chart's default. It returns when the new pods are ready, and the former ones have gone.
func (n *Node) Install(ctx context.Context, settings ...string) error {
	args := []string{
		"upgrade", "--install", "keyward", filepath.Join(n.Root, "deploy", "chart"), "--kubeconfig=" + n.Kubeconfig,
		"--namespace=" + SystemNamespace, "--create-namespace", "--reset-values", "--set=image=" + keywardRepository + ":devel",
		"--set=accountJobs=true",
	}
	for _, setting := range settings {
		args = append(args, "--set="+setting)
	}
	if _, err := run(n.command(ctx, filepath.Join(n.Root, "bin", "servers", "bin", "helm"), args...)); err != nil {
		return err
	}
	return n.AwaitRollout(ctx, SystemNamespace, "keyward")
}

// Leader returns the name of the pod that holds Keyward's lease.
func (n *Node) Leader(ctx context.Context) (string, error) {
	lease, err := n.Client.CoordinationV1().Leases(SystemNamespace).Get(ctx, "keyward", metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	pod, _, isHeld := strings.Cut(ptr.Deref(lease.Spec.HolderIdentity, ""), "_")
	if !isHeld {
		return "", fmt.Errorf("nobody holds the lease in %s", SystemNamespace)
	}
	return pod, nil
}

// Shell runs a line as a user would, at the top of the checkout, with the project's kubectl and keyward first on the path.
func (n *Node) Shell(ctx context.Context, line string) (string, error) {
	return run(n.command(ctx, "sh", "-c", line))
}

// command gives a program none of the caller's environment, so that it knows no cluster but this one.
func (n *Node) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	path := strings.Join([]string{n.Built(""), filepath.Join(n.Root, "bin", "controlplane"), os.Getenv("PATH")}, ":")
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = n.Root
	cmd.Env = []string{"PATH=" + path, "KUBECONFIG=" + n.Kubeconfig, "KUBERC=off", "HOME=" + n.Dir}
	return cmd
}
