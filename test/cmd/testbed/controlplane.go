package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// chosenVariable has the directory that `testbed control-plane` printed. Without it, the tests' own control plane is used.
	chosenVariable = "KEYWARD_CONTROL_PLANE"
	// sourceVariable names the one source to try.
	sourceVariable = "CONTROL_PLANE_FROM"
	assetsVariable = "KUBEBUILDER_ASSETS"

	builtDir     = "bin/controlplane"
	condaPrefix  = "bin/demo-controlplane"
	condaRelease = "1.34.3"
)

var (
	// essentialPrograms is what setup-envtest provides. The test bed can do without the controller manager.
	essentialPrograms = []string{"etcd", "kube-apiserver", "kubectl"}
	allPrograms       = append([]string{"kube-controller-manager"}, essentialPrograms...)
)

// source is a way to get a control plane. get returns the directory that has its programs.
type source struct {
	name string
	get  func(ctx context.Context, log io.Writer) (dir string, err error)
}

// sources is in the order of preference. conda-forge's comes before envtest's, because it is complete.
var sources = []source{{"conda-forge", fromCondaForge}, {"envtest", fromEnvtest}, {"source", fromSource}}

func printControlPlane(ctx context.Context) error {
	dir, err := chooseControlPlane(ctx, os.Stderr)
	if err != nil {
		return err
	}
	dir, err = filepath.Abs(dir)
	if err != nil {
		return err
	}
	_, err = fmt.Println(dir)
	return err
}

// chooseControlPlane returns the directory of the control plane that is quickest to get, and says why it passed others over.
func chooseControlPlane(ctx context.Context, log io.Writer) (string, error) {
	if name := strings.TrimSpace(os.Getenv(sourceVariable)); name != "" {
		i := slices.IndexFunc(sources, func(s source) bool { return s.name == name })
		if i < 0 {
			return "", fmt.Errorf("%s is %q; set it to conda-forge, envtest or source", sourceVariable, name)
		}
		return sources[i].get(ctx, log)
	}
	if checkPrograms(builtDir, allPrograms) == nil {
		return builtDir, nil
	}
	for _, s := range sources {
		dir, err := s.get(ctx, log)
		if err == nil || ctx.Err() != nil {
			return dir, err
		}
		fmt.Fprintf(log, "No control plane from %s: %v.\n", s.name, err)
	}
	return "", errors.New("found no way to get a control plane")
}

func fromCondaForge(ctx context.Context, log io.Writer) (string, error) {
	dir := filepath.Join(condaPrefix, "bin")
	if checkPrograms(dir, allPrograms) == nil {
		return dir, nil
	}
	if _, err := exec.LookPath("micromamba"); err != nil {
		return "", errors.New("micromamba is not on PATH")
	}
	// micromamba takes a relative prefix for the name of an environment.
	prefix, err := filepath.Abs(condaPrefix)
	if err != nil {
		return "", err
	}
	// It also refuses a directory that an interrupted run has left.
	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	fmt.Fprintf(log, "Installing Kubernetes %s from conda-forge into %s.\n", condaRelease, condaPrefix)
	err = runProgram(ctx, log, "micromamba", "create", "--quiet", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge",
		"kubernetes-server="+condaRelease, "kubernetes-client="+condaRelease, "etcd=3.4")
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(prefix))
	}
	return dir, checkPrograms(dir, allPrograms)
}

func fromEnvtest(_ context.Context, log io.Writer) (string, error) {
	dir := os.Getenv(assetsVariable)
	if dir == "" {
		return "", errors.New(assetsVariable + " is not set")
	}
	if err := checkPrograms(dir, essentialPrograms); err != nil {
		return "", fmt.Errorf("%w; set %s to what `setup-envtest use -p path` prints", err, assetsVariable)
	}
	fmt.Fprintf(log, "Using the control plane in %s.\n", dir)
	if checkPrograms(dir, allPrograms) != nil {
		fmt.Fprintln(log, "It has no kube-controller-manager, so the test bed makes default ServiceAccounts and their tokens itself.")
		fmt.Fprintln(log, "Nothing collects garbage or aggregates roles, and a deleted namespace stays Terminating.")
	}
	return dir, nil
}

func fromSource(ctx context.Context, log io.Writer) (string, error) {
	return builtDir, runProgram(ctx, log, "make", "--no-print-directory", builtDir+"/kubectl")
}

func checkPrograms(dir string, programs []string) error {
	for _, program := range programs {
		if info, err := os.Stat(filepath.Join(dir, program)); err != nil || info.IsDir() || info.Mode()&0o111 == 0 {
			return fmt.Errorf("%s has no program %s", dir, program)
		}
	}
	return nil
}

func runProgram(ctx context.Context, log io.Writer, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s failed: %w", program, err)
	}
	return nil
}
