package secretgen

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/secretgen"
	"keyward.dev/keyward/api/compat/secretgen/generator"
	"keyward.dev/keyward/api/compat/secretgen/sharing"
	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

const succeeded = "Reconcile succeeded"

var annotations = dialect.AnnotationSet{
	Prefix: prefix,
	Read: map[string][]kube.Kind{
		// The other kinds pass their annotations on to their Secret.
		placeholderAnnotation: {kube.Secret, "SecretImport", "Password", "Certificate", "RSAKey", "SSHKey"},
		weightAnnotation:      {"SecretExport"},
		excludedAnnotation:    {dialect.NamespaceKind},
	},
	Written: []string{statusAnnotation, inputsAnnotation},
}

var annotationChecker = dialect.Checker{
	Dialect: name, Kinds: []kube.Kind{kube.Secret, kube.ConfigMap, dialect.NamespaceKind}, Concerns: annotations.Concerns,
	Check: func(_ context.Context, meta *kube.Meta) ([]*problem.Problem, error) {
		warnings := annotations.Check(meta.Kind, meta.Labels, meta.Annotations)
		for _, annotation := range []string{placeholderAnnotation, excludedAnnotation} {
			if strings.EqualFold(strings.TrimSpace(meta.Annotations[annotation]), "false") {
				warnings = append(warnings, dialect.Doubts(annotation, errors.New(`it counts whatever it says, even "false"; remove it to switch it off`))...)
			}
		}
		return warnings, nil
	},
}

// checkAnnotations is for an object of one of secretgen's own kinds.
func checkAnnotations(kind string, object client.Object) []*problem.Problem {
	return append(annotations.Check(kube.Kind(kind), object.GetLabels(), object.GetAnnotations()), dialect.CheckOwnerAnnotations(kube.Kind(kind), object)...)
}

func specWarnings(warnings []*problem.Problem, status *api.Status) dialect.SpecWarnings {
	w := dialect.SpecWarnings{Warnings: warnings, Success: succeeded}
	for _, condition := range status.Conditions {
		w.Shown += condition.Message
	}
	return w
}

// caveatOf is for a route's warnings. It returns nil if there are none.
func caveatOf(warnings []*problem.Problem) *problem.Problem {
	if len(warnings) == 0 {
		return nil
	}
	return &problem.Problem{Reason: problem.Doubtful, Message: succeeded + dialect.WarningSuffix(warnings)}
}

// checkExport does not ask whether a namespace exists, as an export may be made ahead of time.
func checkExport(export *sharing.SecretExport, o offer) []*problem.Problem {
	var names, keys []error
	for _, name := range o.names {
		if name != everyNamespace {
			names = append(names, pattern.CheckName(name, ""))
		}
	}
	for _, requirement := range o.selector {
		keys = append(keys, checkSelectorKey(requirement.Key))
	}
	return slices.Concat(checkAnnotations(exportAPI.Kind, export), checkWeight(export.Annotations),
		dialect.Doubts("toNamespace and toNamespaces take one exact name each, or *", names...),
		dialect.Doubts("dangerousToNamespacesSelector", keys...))
}

func checkWeight(annotations map[string]string) []*problem.Problem {
	text, set := annotations[weightAnnotation]
	if weight, err := strconv.ParseFloat(text, 64); !set || err == nil && !math.IsNaN(weight) {
		return nil
	}
	return dialect.Doubts(weightAnnotation, fmt.Errorf("%.40q is not a number, and counts as 0", text))
}

var (
	// unescapedDot finds a dot in the name of a label or annotation, in either spelling.
	unescapedDot = regexp.MustCompile(`^metadata\.(labels|annotations)[.\[].*[^\\]\.`)
	// namespaceField is how each path into a Namespace begins.
	namespaceField = regexp.MustCompile(`^(metadata|spec|status|kind|apiVersion)\b|^[*\[]`)
)

func checkSelectorKey(key string) error {
	_, err := parseExpression(selectorText(key))
	switch {
	case err != nil:
		return fmt.Errorf("the key %.80q is not a JSONPath without braces, so the selector matches nothing", key)
	case unescapedDot.MatchString(key):
		return fmt.Errorf(`the key %.80q always counts as missing; put \ before each dot in the name of a label or annotation`, key)
	case !namespaceField.MatchString(key):
		return fmt.Errorf("the key %.80q is a path into the whole Namespace; for a label, begin it with metadata.labels", key)
	}
	return nil
}

func checkSecretTemplate(object *sharing.SecretTemplate) []*problem.Problem {
	var inputs, keys []error
	seen := sets.New[string]()
	for _, input := range object.Spec.InputResources {
		if seen.Has(input.Name) {
			inputs = append(inputs, fmt.Errorf("the name %.80q is repeated, and the later input replaces the earlier; rename one", input.Name))
		}
		seen.Insert(input.Name)
	}
	if template := object.Spec.Template; template != nil {
		for _, key := range slices.Sorted(maps.Keys(template.Data)) {
			if _, both := template.StringData[key]; both {
				keys = append(keys, fmt.Errorf("%.80q has no effect, as stringData has the same key; remove one of the two", key))
			}
		}
	}
	return slices.Concat(checkAnnotations(templateAPI.Kind, object), dialect.Doubts("inputResources", inputs...), dialect.Doubts("template.data", keys...))
}

func (g generatorKind[T, P]) check(object P) []*problem.Problem {
	warnings := checkAnnotations(g.kind, object)
	if template, _, _ := g.read(object); template != nil && len(template.StringData) > 0 {
		warnings = append(warnings, dialect.Doubts("secretTemplate.stringData", g.checkStringData(template.StringData)...)...)
	}
	switch typed := any(object).(type) {
	case *generator.Password:
		return append(warnings, checkPassword(typed.Spec)...)
	case *generator.Certificate:
		return append(warnings, checkCertificate(typed.Spec)...)
	}
	return warnings
}

// reference finds an escaped dollar sign, or a word that is written as a variable.
var reference = regexp.MustCompile(`\$\$|\$\((\w{1,32})\)`)

func (g generatorKind[T, P]) checkStringData(stringData map[string]string) (causes []error) {
	known := "$(" + strings.Join(slices.Sorted(maps.Keys(g.variables)), "), $(") + ")"
	used := false
	for _, key := range slices.Sorted(maps.Keys(stringData)) {
		used = used || expand(stringData[key], g.valueName(), g.variables).Uses(g.valueName())
		for _, found := range reference.FindAllStringSubmatch(stringData[key], -1) {
			if _, isVariable := g.variables[found[1]]; found[1] != "" && !isVariable {
				causes = append(causes, fmt.Errorf("%s in %.80q stays as it is, since a %s has only %s; correct it, or write $$ for $", found[0], key, g.kind, known))
				break
			}
		}
	}
	if !used {
		causes = append(causes, fmt.Errorf("no entry has %s, so the generated value is not in the Secret", known))
	}
	return causes
}

func checkPassword(spec generator.PasswordSpec) (warnings []*problem.Problem) {
	if spec.Symbols == 0 && ptr.Deref(spec.SymbolCharSet, defaultSymbols) != defaultSymbols && *spec.SymbolCharSet != "" {
		warnings = dialect.Doubts("symbolCharSet", errors.New("it has no effect while symbols is 0; set symbols to the number that you want"))
	}
	if counted := spec.Digits + spec.UppercaseLetters + spec.LowercaseLetters + spec.Symbols; spec.Length > 0 && counted > spec.Length {
		warnings = append(warnings, dialect.Doubts("length", fmt.Errorf("it has no effect, as the four counts add up to %d characters", counted))...)
	}
	return warnings
}

func checkCertificate(spec generator.CertificateSpec) (warnings []*problem.Problem) {
	onlyForLeaves := errors.New("it has no effect on a CA; remove it, or issue a certificate from this one")
	if spec.IsCA && len(spec.AlternativeNames) > 0 {
		warnings = append(warnings, dialect.Doubts("alternativeNames", onlyForLeaves)...)
	}
	if spec.IsCA && len(spec.ExtendedKeyUsage) > 0 {
		warnings = append(warnings, dialect.Doubts("extendedKeyUsage", onlyForLeaves)...)
	}
	if spec.Duration < 0 {
		warnings = append(warnings, dialect.Doubts("duration", errors.New("it is negative, so the default of a year applies"))...)
	}
	return warnings
}
