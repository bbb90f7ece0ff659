package main

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"
)

// billOfMaterials lists, in CycloneDX, the Go modules that the linker recorded in a program.
// It has no serial number and no time, so that the same source gives the same bytes.
func billOfMaterials(program file, version string, p platform) (file, error) {
	info, err := buildinfo.Read(bytes.NewReader(program.content))
	if err != nil {
		return file{}, fmt.Errorf("reading the modules of the program for %s: %w", p, err)
	}
	subject := moduleComponent(info.Main.Path, version)
	subject.Type = cdx.ComponentTypeApplication
	subject.Hashes = &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: fmt.Sprintf("%x", sha256.Sum256(program.content))}}
	subject.Licenses = &cdx.Licenses{{License: &cdx.License{ID: "Apache-2.0"}}}

	// Scanners know Go's own library by this name, and by its version without the prefix or any experiments.
	goVersion, _, _ := strings.Cut(strings.TrimPrefix(info.GoVersion, "go"), " ")
	components := []cdx.Component{moduleComponent("stdlib", goVersion)}
	for _, module := range info.Deps {
		if module.Replace != nil {
			module = module.Replace
		}
		components = append(components, moduleComponent(module.Path, module.Version))
	}
	var references []string
	for _, component := range components {
		references = append(references, component.BOMRef)
	}

	bom := cdx.NewBOM()
	bom.Metadata = &cdx.Metadata{Component: &subject}
	bom.Components = &components
	bom.Dependencies = &[]cdx.Dependency{{Ref: subject.BOMRef, Dependencies: &references}}
	var text bytes.Buffer
	err = cdx.NewBOMEncoder(&text, cdx.BOMFileFormatJSON).SetPretty(true).EncodeVersion(bom, cdx.SpecVersion1_6)
	return readable(fmt.Sprintf("keyward_%s_%s_%s.cdx.json", version, p.os, p.arch), text.Bytes()), err
}

func moduleComponent(path, version string) cdx.Component {
	// Of the characters in a module's path and version, a package URL escapes only this one.
	url := "pkg:golang/" + path + "@" + strings.ReplaceAll(version, "+", "%2B")
	return cdx.Component{BOMRef: url, Type: cdx.ComponentTypeLibrary, Name: path, Version: version, PackageURL: url}
}
