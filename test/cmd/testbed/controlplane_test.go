package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeProgram(t *testing.T, dir, name, script string) {
	t.Helper()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
}

func TestTheQuickestControlPlaneIsChosen(t *testing.T) {
	const (
		condaDir = condaPrefix + "/bin"
		installs = `echo "micromamba $*"; /bin/mkdir -p bin/demo-controlplane && /bin/cp -R complete bin/demo-controlplane/bin`
		fails    = "/bin/mkdir -p bin/demo-controlplane; exit 1"
	)
	for name, c := range map[string]struct {
		present, micromamba, assets, from string
		want, says, fails                 string
	}{
		"only Go and make":         {want: builtDir, says: "make --no-print-directory bin/controlplane/kubectl"},
		"already built":            {present: builtDir, micromamba: installs, assets: "envtest", want: builtDir},
		"already installed":        {present: condaDir, want: condaDir},
		"micromamba":               {micromamba: installs, assets: "envtest", want: condaDir, says: "--override-channels --channel conda-forge kubernetes-server"},
		"micromamba fails":         {micromamba: fails, want: builtDir, says: "micromamba failed"},
		"envtest":                  {assets: "envtest", want: "envtest", says: "has no kube-controller-manager"},
		"envtest after a failure":  {micromamba: fails, assets: "envtest", want: "envtest", says: "micromamba failed"},
		"assets that are missing":  {assets: "typo", want: builtDir, says: "typo has no program etcd"},
		"envtest on request":       {present: builtDir, assets: "complete", from: "envtest", want: "complete", says: "Using the control plane in complete"},
		"a request that is unmet":  {present: builtDir, from: "conda-forge", fails: "micromamba is not on PATH"},
		"a source that is unknown": {from: "kind", fails: "conda-forge, envtest or source"},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			t.Chdir(root)
			for dir, programs := range map[string][]string{"complete": allPrograms, "envtest": essentialPrograms, c.present: allPrograms} {
				for _, program := range programs {
					writeProgram(t, filepath.Join(root, dir), program, "")
				}
			}
			writeProgram(t, "path", "make", `echo "make $*"`)
			if c.micromamba != "" {
				writeProgram(t, "path", "micromamba", c.micromamba)
			}
			t.Setenv("PATH", filepath.Join(root, "path"))
			t.Setenv(assetsVariable, c.assets)
			t.Setenv(sourceVariable, c.from)

			var log strings.Builder
			dir, err := chooseControlPlane(t.Context(), &log)
			if c.fails != "" {
				if err == nil || !strings.Contains(err.Error(), c.fails) {
					t.Errorf("got %v, want %q", err, c.fails)
				}
				return
			}
			if err != nil || dir != c.want {
				t.Errorf("got %q and %v, want %q", dir, err, c.want)
			}
			if said := log.String(); !strings.Contains(said, c.says) || c.says == "" && said != "" {
				t.Errorf("said %q, want %q", said, c.says)
			}
		})
	}
}
