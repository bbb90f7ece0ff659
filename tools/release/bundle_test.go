package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/xeipuuv/gojsonschema"
)

const realChart = "../../deploy/chart"

func output(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	said, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, args, err, said)
	}
	return string(said)
}

func decodeBill(t *testing.T, content []byte) (bom cdx.BOM) {
	t.Helper()
	must(t, cdx.NewBOMDecoder(bytes.NewReader(content), cdx.BOMFileFormatJSON).Decode(&bom))
	return bom
}

// expectValidCycloneDX checks a bill against the standard's own schema, which the library carries.
func expectValidCycloneDX(t *testing.T, content []byte) {
	t.Helper()
	module := strings.TrimSpace(output(t, ".", "go", "list", "-m", "-f", "{{.Dir}}", "github.com/CycloneDX/cyclonedx-go"))
	load := func(name string) gojsonschema.JSONLoader {
		return gojsonschema.NewBytesLoader(read(t, filepath.Join(module, "schema"), name))
	}
	// With the schemas that it refers to at hand, the validator fetches none.
	// The library lacks that of signatures, which a bill of ours must not have.
	noSignature := gojsonschema.NewStringLoader(`{"$id": "http://cyclonedx.org/schema/jsf-0.82.schema.json", "definitions": {"signature": {"not": {}}}}`)
	loader := gojsonschema.NewSchemaLoader()
	must(t, loader.AddSchemas(load("spdx.schema.json"), noSignature))
	schema, err := loader.Compile(load("bom-1.6.schema.json"))
	must(t, err)
	result, err := schema.Validate(gojsonschema.NewBytesLoader(content))
	must(t, err)
	if !result.Valid() {
		t.Errorf("the bill is not CycloneDX 1.6: %v", result.Errors())
	}
}

func findHelm(t *testing.T) string {
	t.Helper()
	installed, err := filepath.Abs("../../bin/servers/bin/helm")
	must(t, err)
	for _, candidate := range []string{installed, "helm"} {
		if helm, err := exec.LookPath(candidate); err == nil {
			return helm
		}
	}
	t.Skip("helm is not installed; `make servers` installs it")
	return ""
}

// This runs the workflow's own make targets, on the stand-in and a registry on loopback.
func TestTheWorkflowsTargetsMakeARelease(t *testing.T) {
	out, host := t.TempDir(), startRegistry(t)
	target, dir := host+"/platform/keyward:"+testVersion, filepath.Join(out, "release")
	logIn(t, host, account.Password)
	workflow := string(read(t, "../../.github/workflows", "release.yml"))
	var said string
	for _, goal := range []string{"release", "release-push"} {
		if !strings.Contains(workflow, "make "+goal+" ") {
			t.Errorf("the workflow does not run make %s", goal)
		}
		said = output(t, "../..", "make", goal, "VERSION="+testVersion, "IMAGE="+target, "DIST="+out, "RELEASE_SOURCE="+standIn, "TRIMPATH=")
	}
	_, pushed, found := strings.Cut(said, "Pushed ")
	if !found {
		t.Fatalf("nothing was pushed:\n%s", said)
	}
	pushed = strings.Fields(pushed)[0]

	entries, err := os.ReadDir(dir)
	must(t, err)
	checksums := string(read(t, dir, checksumsName))
	if want := 2*len(archivePlatforms) + 2; len(entries) != want {
		t.Errorf("got %v, want %d files", entries, want)
	}
	for _, entry := range entries {
		line := fmt.Sprintf("%x  %s\n", sha256.Sum256(read(t, dir, entry.Name())), entry.Name())
		if entry.Name() != checksumsName && !strings.Contains(checksums, line) {
			t.Errorf("no %q in:\n%s", line, checksums)
		}
	}

	t.Run("the bill describes the program in the archive and in the image", func(t *testing.T) {
		index, err := readLayout(filepath.Join(out, "image"))
		must(t, err)
		subject := decodeBill(t, read(t, dir, "keyward_v1.2.3_linux_arm64.cdx.json")).Metadata.Component
		for where, files := range map[string]map[string]file{
			"archive": untarGz(t, read(t, dir, "keyward_v1.2.3_linux_arm64.tar.gz")),
			"image":   unpack(t, imagesOf(t, index)[platform{"linux", "arm64"}]),
		} {
			if got := fmt.Sprintf("%x", sha256.Sum256(files["keyward"].content)); got != (*subject.Hashes)[0].Value || subject.Version != testVersion {
				t.Errorf("the %s has the program %s, and the bill is of %+v", where, got, subject)
			}
		}
	})
	t.Run("helm installs the image that was pushed", func(t *testing.T) {
		helm := findHelm(t)
		if rendered := output(t, dir, helm, "template", "keyward", "keyward-1.2.3.tgz", "--kube-version=1.34.0"); !strings.Contains(rendered, `image: "`+pushed+`"`) {
			t.Errorf("the chart does not run %s", pushed)
		}
		if shown := output(t, dir, helm, "show", "chart", "keyward-1.2.3.tgz"); !strings.Contains(shown, "\nversion: 1.2.3") || !strings.Contains(shown, "appVersion: v1.2.3") {
			t.Errorf("the chart is:\n%s", shown)
		}
	})
}

// The stand-in has no dependencies, so this describes the release tool itself.
func TestTheBillListsWhatGoSaysIsLinked(t *testing.T) {
	dir := t.TempDir()
	output(t, ".", "go", "build", "-o", filepath.Join(dir, "program"), ".")
	var want []string
	for line := range strings.Lines(output(t, dir, "go", "version", "-m", "program")) {
		switch fields := strings.Fields(line); fields[0] {
		case "program:":
			want = append(want, "stdlib "+strings.TrimPrefix(fields[1], "go"))
		case "dep":
			want = append(want, fields[1]+" "+fields[2])
		}
	}
	bill, err := billOfMaterials(readable("program", read(t, dir, "program")), testVersion, platform{"linux", "amd64"})
	must(t, err)
	expectValidCycloneDX(t, bill.content)
	var got []string
	for _, component := range *decodeBill(t, bill.content).Components {
		got = append(got, component.Name+" "+component.Version)
	}
	if len(want) < 5 || !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyATagIsReleased(t *testing.T) {
	for _, version := range []string{"devel", "1.2.3", "v1.2", "v1.02.3", "v1.2.3+build", "v1.2.3-4-gabc1234", "v1.2.3-dirty"} {
		_, err := release(t, t.TempDir(), "-version", version, "-chart", realChart, "bundle", "registry.example.test/keyward:1")
		if err == nil || !strings.Contains(err.Error(), "is not a release's version") {
			t.Errorf("%s: %v", version, err)
		}
	}
}
