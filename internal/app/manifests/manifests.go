// Package manifests builds what has to be applied to a cluster for Keyward to run
// there. deploy/chart gives the same, which a test checks.
package manifests

import (
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"keyward.dev/keyward/deploy"
	"keyward.dev/keyward/internal/dialect"
)

// Name is the name of the account, its roles and the Deployment.
const Name = "keyward"

// Options say what to print.
type Options struct {
	// Dialects is those that are on, with the native one first. Registered has the others too.
	Dialects, Registered []dialect.Dialect
	SystemNamespace      string
	// WatchNamespaces, unless empty, lists the only namespaces to grant rights in.
	WatchNamespaces []string
	// Restarts adds the rights on workloads.
	Restarts bool
	// AccountJobs adds the rights to run Jobs for accounts.
	AccountJobs bool

	CRDsOnly bool
	// CompatCRDs adds the CRDs of the compatibility dialects.
	CompatCRDs bool
	// Guard adds the admission policy that keeps delivered keys through a sync.
	Guard bool

	// Image, unless empty, adds a Deployment that runs it with Args.
	Image    string
	Replicas int32
	Args     []string
}

// CRD is the definition of one of a dialect's kinds.
type CRD struct {
	Group, Plural string
	Namespaced    bool
	Text          []byte
}

// CRDsOf returns the CRDs that a dialect serves.
func CRDsOf(d dialect.Dialect) (crds []CRD, err error) {
	for _, group := range d.Groups {
		prefix := "chart/files/crds/" + group + "_"
		files, err := fs.Glob(deploy.CRDs, prefix+"*.yaml")
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			text, err := deploy.CRDs.ReadFile(file)
			if err != nil {
				return nil, err
			}
			plural := strings.TrimSuffix(strings.TrimPrefix(file, prefix), ".yaml")
			crds = append(crds, CRD{group, plural, strings.Contains(string(text), "\n  scope: Namespaced\n"), text})
		}
	}
	return crds, nil
}

// Write prints the manifests as a YAML stream.
func Write(w io.Writer, options Options) error {
	var stream strings.Builder
	var served []CRD
	for i, d := range options.Dialects {
		crds, err := CRDsOf(d)
		if err != nil {
			return err
		}
		for _, crd := range crds {
			served = append(served, crd)
			if i == 0 || options.CompatCRDs {
				stream.Write(crd.Text)
			}
		}
	}
	if options.Guard {
		stream.WriteString(guard(options))
	}
	if !options.CRDsOnly {
		for _, object := range slices.Concat(access(options, served), usersRoles(served), workload(options)) {
			text, err := yaml.Marshal(object)
			if err != nil {
				return err
			}
			fmt.Fprintf(&stream, "---\n%s", text)
		}
	}
	_, err := io.WriteString(w, stream.String())
	return err
}

// guard returns the admission policy, with true or false in place of each dialect's variable.
func guard(options Options) string {
	policy := deploy.Guard
	for _, d := range options.Registered {
		if d.GuardVariable != "" {
			isOn := slices.ContainsFunc(options.Dialects, func(on dialect.Dialect) bool { return on.Name == d.Name })
			policy = strings.ReplaceAll(policy, d.GuardVariable, strconv.FormatBool(isOn))
		}
	}
	return policy
}
