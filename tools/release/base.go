package main

import (
	"archive/zip"
	"context"
	"encoding/pem"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	// nonRootID is the user and the group. Only as a number can the kubelet check it for runAsNonRoot.
	nonRootID = "65532"

	// These are the first places where Go looks on Linux.
	rootsPath = "etc/ssl/certs/ca-certificates.crt"
	zonesPath = "usr/share/zoneinfo"

	licencesPath = "usr/share/licenses/keyward"
)

// baseFiles returns all that the image has besides the program.
func baseFiles(ctx context.Context, b builder) ([]file, error) {
	licence, err := b.licence()
	if err != nil {
		return nil, err
	}
	goRoot, err := b.runGo(ctx, nil, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	zones, err := zoneFiles(filepath.Join(goRoot, "lib", "time", "zoneinfo.zip"))
	if err != nil {
		return nil, fmt.Errorf("reading the toolchain's time zones: %w", err)
	}
	return append([]file{
		readable("etc/passwd", fmt.Appendf(nil, "nonroot:x:%[1]s:%[1]s::/:/sbin/nologin\n", nonRootID)),
		readable("etc/group", fmt.Appendf(nil, "nonroot:x:%s:\n", nonRootID)),
		readable(rootsPath, rootsPEM()),
		readable(path.Join(licencesPath, licence.name), licence.content),
	}, zones...), nil
}

// rootsPEM returns Mozilla's roots, but for those that it trusts only up to a
// date. PEM cannot say that, and would trust them for more than Mozilla does.
func rootsPEM() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

func zoneFiles(zipPath string) (zones []file, err error) {
	archive, err := zip.OpenReader(zipPath)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	err = fs.WalkDir(archive, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(archive, name)
		zones = append(zones, readable(path.Join(zonesPath, name), content))
		return err
	})
	return zones, err
}
