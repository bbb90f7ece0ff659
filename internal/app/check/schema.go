package check

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"keyward.dev/keyward/internal/app/manifests"
	"keyward.dev/keyward/internal/dialect"
)

// customKind is a kind that a dialect has a CRD for.
type customKind struct {
	// GroupVersionKind has the version that the CRD stores.
	schema.GroupVersionKind
	isNamespaced bool
	// schemas has one for each version that is served. It is compiled when its first object is met.
	schemas map[string]func() (*compiledSchema, error)
}

func customKindsOf(dialects []dialect.Dialect) (kinds []*customKind, err error) {
	for _, d := range dialects {
		crds, err := manifests.CRDsOf(d)
		if err != nil {
			return nil, err
		}
		for _, crd := range crds {
			var definition apiextensionsv1.CustomResourceDefinition
			if err := yaml.Unmarshal(crd.Text, &definition); err != nil {
				return nil, fmt.Errorf("reading the CRD of %s: %w", crd.Plural, err)
			}
			kinds = append(kinds, customKindOf(definition.Spec))
		}
	}
	return kinds, nil
}

func customKindOf(spec apiextensionsv1.CustomResourceDefinitionSpec) *customKind {
	kind := &customKind{isNamespaced: spec.Scope == apiextensionsv1.NamespaceScoped, schemas: map[string]func() (*compiledSchema, error){}}
	for _, version := range spec.Versions {
		if version.Served {
			kind.schemas[version.Name] = sync.OnceValues(func() (*compiledSchema, error) { return compile(version.Schema.OpenAPIV3Schema) })
		}
		if version.Storage {
			kind.GroupVersionKind = schema.GroupVersionKind{Group: spec.Group, Version: version.Name, Kind: spec.Names.Kind}
		}
	}
	return kind
}

// compiledSchema takes the API server's steps for a new custom resource, with its libraries.
type compiledSchema struct {
	structural *structuralschema.Structural
	openAPI    validation.SchemaValidator
	// rules is nil if the schema has none.
	rules *cel.Validator
}

func compile(external *apiextensionsv1.JSONSchemaProps) (*compiledSchema, error) {
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(external, &props, nil); err != nil {
		return nil, err
	}
	structural, err := structuralschema.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	openAPI, _, err := validation.NewSchemaValidator(&props)
	return &compiledSchema{structural, openAPI, cel.NewValidator(structural, true, celconfig.PerCallLimit)}, err
}

// normalize removes the unknown fields, whose paths it returns, and fills in the defaults.
func (s *compiledSchema) normalize(content map[string]any) (unknown []string) {
	unknown = pruning.PruneWithOptions(content, s.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(content, s.structural)
	defaulting.Default(content, s.structural)
	return unknown
}

// validate leaves out the rules if the object is malformed, since they rely on the types and limits of its fields.
func (s *compiledSchema) validate(ctx context.Context, content map[string]any) field.ErrorList {
	faults := validation.ValidateCustomResource(nil, content, s.openAPI)
	faults = append(faults, listtype.ValidateListSetsAndMaps(nil, s.structural, content)...)
	if len(faults) > 0 {
		return faults
	}
	faults, _ = s.rules.Validate(ctx, nil, s.structural, content, nil, celconfig.RuntimeCELCostBudget)
	return faults
}
