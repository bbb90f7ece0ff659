// Package deploy has the files that the chart and `keyward manifests` share.
package deploy

import "embed"

// CRDs has a file for each, called chart/files/crds/GROUP_PLURAL.yaml.
//
//go:embed chart/files/crds/*.yaml
var CRDs embed.FS

// Guard is the admission policy, with SERVES_SECRETGEN in place of true or false.
//
//go:embed chart/files/guard.yaml
var Guard string
