package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
)

// These match the lines that a release fills in. Editing lines keeps the comments, which `helm show values` prints.
var (
	chartVersionLine = regexp.MustCompile(`(?m)^version: .*$`)
	imageLines       = regexp.MustCompile(`(?m)^(#.*\n)*image: ""$`)
)

// packageChart returns the chart in dir as `helm package` would, with the release's version, and its image as the default.
func packageChart(dir, version, image string) (file, error) {
	// Helm wants a chart's version without the v.
	chartVersion := strings.TrimPrefix(version, "v")
	var files []file
	tree := os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		switch name {
		case "Chart.yaml":
			content, err = replaceLines(name, content, chartVersionLine, fmt.Sprintf("version: %s\nappVersion: %q", chartVersion, version))
		case "values.yaml":
			content, err = replaceLines(name, content, imageLines, fmt.Sprintf("# The image of this release.\nimage: %q", image))
		}
		files = append(files, readable(path.Join("keyward", name), content))
		return err
	})
	if err != nil {
		return file{}, fmt.Errorf("packaging the chart in %s: %w", dir, err)
	}
	var packed bytes.Buffer
	err = writeTarGz(&packed, files)
	return readable("keyward-"+chartVersion+".tgz", packed.Bytes()), err
}

func replaceLines(name string, content []byte, lines *regexp.Regexp, replacement string) ([]byte, error) {
	if found := len(lines.FindAllIndex(content, -1)); found != 1 {
		return nil, fmt.Errorf("%s has %d matches of %s, and needs one", name, found, lines)
	}
	return lines.ReplaceAllLiteral(content, []byte(replacement)), nil
}
