package cli

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"keyward.dev/keyward/deploy"
	"keyward.dev/keyward/internal/base/version"
)

// A convention holds for every command but those that it excuses, with the reason. So a new command must follow it, or say why not.
var conventions = []struct {
	name    string
	holds   func(*cobra.Command) bool
	excused map[string]string
}{
	{"has a summary, a description and an example", func(c *cobra.Command) bool {
		return c.Short != "" && c.Long != "" && strings.Contains(c.Example, c.CommandPath())
	}, nil},
	{"checks its arguments", func(c *cobra.Command) bool { return c.Args != nil }, nil},
	{"takes -o json and -o yaml", func(c *cobra.Command) bool {
		return takesFormat(c, "json") && takesFormat(c, "yaml") && !takesFormat(c, "xml")
	}, map[string]string{
		"run": "it logs", "manifests": "it prints YAML for kubectl apply",
	}},
	{"takes -o wide", func(c *cobra.Command) bool { return takesFormat(c, "wide") }, map[string]string{
		"run": noTable, "manifests": noTable, "version": noTable, "backup": noTable, "join": noTable, "unjoin": noTable,
		"rotate": noTable, "rollback": noTable, "check": noTable, "plan": noTable,
	}},
	{"chooses a cluster and a user", hasFlags("kubeconfig", "context", "as", "as-group", "as-uid"), map[string]string{
		"run": "it acts as its own account", "manifests": noCluster, "version": noCluster, "check": noCluster,
	}},
	{"takes -n", hasFlags("namespace"), map[string]string{
		"manifests": noCluster, "version": noCluster, "check": noCluster, "join": "members have no namespace", "unjoin": "members have no namespace",
	}},
	{"takes -l", hasFlags("selector"), map[string]string{
		"run": "it serves everything", "takeover": "it reports what run would do", "manifests": noCluster, "version": noCluster,
		"backup": "ledgers outlive their owners' labels", "restore": "ledgers outlive their owners' labels",
		"trace": oneObject, "history": oneObject, "join": oneObject, "unjoin": oneObject,
		"check": "it takes files", "plan": "it takes files",
	}},
	{"takes KIND/NAME wherever it takes NAME, and completes it", func(c *cobra.Command) bool {
		return !strings.Contains(c.Use, "NAME") || regexp.MustCompile(`/]?NAME`).MatchString(c.Use) && c.ValidArgsFunction != nil
	}, nil},
	{"gives kubectl's letters kubectl's meanings", func(c *cobra.Command) bool {
		for letter, name := range map[string]string{"n": "namespace", "A": "all-namespaces", "o": "output", "l": "selector", "f": "filename"} {
			if c.Flags().ShorthandLookup(letter) != c.Flags().Lookup(name) {
				return false
			}
		}
		return true
	}, map[string]string{"run": "its --namespace is secretgen-controller's"}},
	{"completes the values of its shared flags", func(c *cobra.Command) bool {
		return !slices.ContainsFunc([]string{"output", "context", "namespace", "selector"}, func(name string) bool {
			_, completes := c.GetFlagCompletionFunc(name)
			return c.Flags().Lookup(name) != nil && !completes
		})
	}, map[string]string{"run": "its --namespace is secretgen-controller's"}},
	{"has only its own flags in its examples", examplesUseOwnFlags, nil},
}

const (
	noTable   = "it prints no table"
	noCluster = "it needs no cluster"
	oneObject = "it is about one object"
)

func takesFormat(cmd *cobra.Command, format string) bool {
	flag := cmd.Flags().Lookup("output")
	return flag != nil && flag.Value.Set(format) == nil
}

func hasFlags(names ...string) func(*cobra.Command) bool {
	return func(cmd *cobra.Command) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return cmd.Flags().Lookup(name) == nil })
	}
}

func examplesUseOwnFlags(cmd *cobra.Command) bool {
	known := map[string]bool{}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { known["--"+flag.Name], known["-"+flag.Shorthand] = true, true })
	for _, call := range regexp.MustCompile(cmd.CommandPath()+` [^|;&\n]*`).FindAllString(cmd.Example, -1) {
		for _, flag := range regexp.MustCompile(` --?[a-zA-Z][-a-z]*`).FindAllString(call, -1) {
			if !known[flag[1:]] {
				return false
			}
		}
	}
	return true
}

func TestEveryCommandFollowsTheConventions(t *testing.T) {
	for _, cmd := range NewCommand(Environment{}).Commands() {
		for _, convention := range conventions {
			if convention.excused[cmd.Name()] == "" && !convention.holds(cmd) {
				t.Errorf("it is not true that %s %s", cmd.CommandPath(), convention.name)
			}
		}
	}
}

func execute(t *testing.T, args ...string) (code int, printed string) {
	t.Helper()
	// No case may reach a real cluster.
	empty := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(empty, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", empty)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	var out strings.Builder
	code = Main(t.Context(), Environment{Args: args, Stdout: &out, Stderr: &out})
	return code, out.String()
}

func TestSharedArgumentsNameTheirMistakes(t *testing.T) {
	for args, want := range map[string]string{
		"status -o xml":                       `"xml" is not json, yaml or wide`,
		"status -l a=(":                       "write a selector such as",
		"status --selector=":                  "the selector is empty",
		"status db -l a=b":                    "not both",
		"status msec/":                        "is not an object's name",
		"status --as-group admins":            "name one with --as",
		"refresh":                             "select some with -l",
		"refresh shop/db":                     `"shop" is not managedsecret or externalsecret; give a namespace with -n`,
		"trace secret db":                     "NAME or KIND/NAME",
		"unjoin secret/eu-1 --hub-only":       `"secret" is not membercluster`,
		"unjoin member/eu-1 --hub-only":       "no cluster to talk to",
		"unjoin eu-1 --hub-only --as-uid 123": "name one with --as",
	} {
		if code, printed := execute(t, strings.Fields(args)...); code != 1 || !strings.Contains(printed, want) {
			t.Errorf("%s: exit %d, %q; want 1 and %q", args, code, printed, want)
		}
	}
}

func TestTheVersionFlagPrintsWhatTheCommandDoes(t *testing.T) {
	if code, printed := execute(t, "--version"); code != 0 || printed != versionLine(version.Current())+"\n" {
		t.Errorf("exit %d, %q", code, printed)
	}
}

func TestKindsAreNamedAsInKubectl(t *testing.T) {
	for argument, want := range map[string]string{
		"secrets/a.b": "Secret", "CM/a.b": "ConfigMap", "msec/a.b": "ManagedSecret", "ManagedSecrets/a.b": "ManagedSecret",
		"managedsecret.keyward.dev/a.b": "ManagedSecret", "managedsecrets.v1alpha1.keyward.dev/a.b": "ManagedSecret",
		"secretdeliveries/a.b": "SecretDelivery", "sdel.keyward/a.b": "SecretDelivery", "rsakeys/a.b": "RSAKey", "secrets.v1./a.b": "Secret",
		"password.secretgen.k14s.io/a.b": "Password", "password.generators.external-secrets.io/a.b": "",
		"/a.b": "", "secret/": "", "secret/shop/a.b": "",
	} {
		kinds, name, err := parseKindName(argument, tracedKinds())
		if want == "" && err == nil || want != "" && (len(kinds) != 1 || kinds[0].Kind != want || name != "a.b") {
			t.Errorf("%s: got %v, %q and %v; want %q", argument, kinds, name, err, want)
		}
	}
}

func TestEveryNameInTheCRDsIsTaken(t *testing.T) {
	files, err := fs.Glob(deploy.CRDs, "chart/files/crds/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatal(files, err)
	}
	for _, file := range files {
		var crd struct {
			Spec struct {
				Group string
				Names struct {
					Kind, Plural, Singular string
					ShortNames             []string
				}
			}
		}
		text, _ := deploy.CRDs.ReadFile(file)
		if err := yaml.Unmarshal(text, &crd); err != nil {
			t.Fatal(err)
		}
		names := crd.Spec.Names
		for _, name := range append(names.ShortNames, names.Kind, names.Singular, names.Plural, names.Plural+"."+crd.Spec.Group) {
			if !isCalled(schema.GroupVersionKind{Group: crd.Spec.Group, Kind: names.Kind}, name) {
				t.Errorf("%s is not taken for %s", name, names.Kind)
			}
		}
	}
}

func TestYAMLSaysWhatJSONSaysAndIsSafeInATerminal(t *testing.T) {
	texts := []string{"no", "1e3", "0123", "null", "2026-01-02T03:04:05Z", "a: b # c", "two\nlines\n", "\x1b[2Jx", "\u009b\x7f", "\u202eabc", "<é&>", "🔑", ""}
	for _, text := range texts {
		var printed strings.Builder
		if err := printStructured(&printed, outputYAML, []string{text}); err != nil {
			t.Fatal(err)
		}
		if strings.ContainsFunc(printed.String(), func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("it has a control character: %q", printed.String())
		}
		asJSON, err := yaml.YAMLToJSON([]byte(printed.String()))
		var got []string
		if err != nil || json.Unmarshal(asJSON, &got) != nil || !slices.Equal(got, []string{text}) {
			t.Errorf("%q was printed as %q, and read as %q: %v", text, printed.String(), got, err)
		}
	}
}
