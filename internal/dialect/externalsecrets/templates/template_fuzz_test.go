package templates_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{
		`{{ .pw | b64enc | upper }}`, `{{ (fromJson .json).a | toYaml }}`, `{{ range $k, $v := . }}{{ $k }}={{ $v | quote }}{{ end }}`, `{{ fail .pw }}`,
		`{{ index .pw .pw }}`, `{{ regexFind (print "(" .pw) "a" }}`, `{{ repeat 999999999 .pw }}`, `{{ define "a" }}{{ template "a" . }}{{ end }}{{ template "a" . }}`,
		`{{ .pw | jwkPublicKeyPem }}`, `{{ .pw | filterPEM "A" | pkcs12key }}`, `{{ semver .pw }}`, `{{ mustToDate .pw .pw }}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		output, err := attempt(inKey(source), texts{"pw": "s3cr3t", "json": `{"a":["s3cr3t"]}`})
		if shown := fmt.Sprint(err, output.Warnings); strings.Contains(shown, "s3cr") && !strings.Contains(source, "s3") {
			t.Errorf("an error or a warning quotes a value: %s", shown)
		}
		if output.Data.Size() > corev1.MaxSecretSize {
			t.Errorf("the output has %d bytes", output.Data.Size())
		}
	})
}
