package cli_test

import (
	"strings"
	"testing"

	"keyward.dev/keyward/internal/cli"
)

func run(t *testing.T, args string) (code int, stdout, stderr string) {
	t.Helper()
	var out, errOut strings.Builder
	code = cli.Main(t.Context(), cli.Environment{Args: strings.Fields(args), Stdout: &out, Stderr: &errOut})
	return code, out.String(), errOut.String()
}

func TestBadArgumentsNameTheCause(t *testing.T) {
	for args, want := range map[string]string{
		"manifests --compat secretgenn":               `no dialect "secretgenn"`,
		"manifests --system-namespace a/b":            "--system-namespace",
		"run --backup-store vault":                    "needs --cluster-name",
		"run --cluster-name prod":                     "needs --backup-store",
		"run --backup-store vault --cluster-name a/b": "--cluster-name",
		"run --watch-namespaces team-*":               "--watch-namespaces",
		"run --trusted-namespaces A_B":                "--trusted-namespaces",
		"join eu-1":                                   "--member-context",
		"join EU --member-context eu":                 "cannot name a member",
		"unjoin eu-1 --hub-only --member-context eu":  "--hub-only",
		"run --skipped-propagating-namespaces (":      "missing closing",
		"takeover":                                    "--compat",
		"run --kubeconfig testdata/not-there":         "not-there",
		"run --nonsense":                              "keyward run --help",
	} {
		// No case may get as far as a cluster.
		if strings.HasPrefix(args, "run") && !strings.Contains(args, "--kubeconfig") {
			args += " --kubeconfig testdata/not-there"
		}
		if code, _, stderr := run(t, args); code != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit %d, %q; want 1 and %q", args, code, stderr, want)
		}
	}
}

func TestReflectorsVariableIsTheDefaultOfItsFlag(t *testing.T) {
	t.Setenv("ES_Reflector__Watcher__ExcludedNamespaces", "ephemeral-*")
	if _, help, _ := run(t, "run --help"); !strings.Contains(help, `(default "ephemeral-*")`) {
		t.Errorf("not in:\n%s", help)
	}
}

func TestManifestsFollowTheDialects(t *testing.T) {
	_, native, _ := run(t, "manifests --crds-only")
	_, all, _ := run(t, "manifests --compat all")
	if !strings.Contains(native, "managedsecrets.keyward.dev") || strings.Contains(native, "secretgen") || strings.Contains(native, "ClusterRole") {
		t.Error("--crds-only does not print just the native CRDs")
	}
	if !strings.Contains(all, "passwords.secretgen.k14s.io") || !strings.Contains(all, "kind: ClusterRole") {
		t.Error("--compat all lacks a dialect or the rights")
	}
}
