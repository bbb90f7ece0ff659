package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

const checksumsName = "checksums.txt"

var archivePlatforms = []platform{
	{"linux", "amd64"}, {"linux", "arm64"}, {"darwin", "amd64"}, {"darwin", "arm64"}, {"windows", "amd64"},
}

// writeArchives replaces dir with an archive for each platform, and their checksums.
func writeArchives(ctx context.Context, b builder, platforms []platform, dir string) error {
	var archives []file
	for _, p := range platforms {
		_, archive, err := archiveFor(ctx, b, p)
		if err != nil {
			return err
		}
		archives = append(archives, archive)
	}
	if err := writeWithChecksums(dir, archives); err != nil {
		return err
	}
	fmt.Fprintf(b.log, "Wrote %d archives and %s to %s\n", len(archives), checksumsName, dir)
	return nil
}

// writeWithChecksums replaces dir.
func writeWithChecksums(dir string, files []file) error {
	var checksums []byte
	for _, f := range files {
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(f.content), f.name)
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, f := range append(files, readable(checksumsName, checksums)) {
		if err := os.WriteFile(filepath.Join(dir, f.name), f.content, f.mode); err != nil {
			return err
		}
	}
	return nil
}

// archiveFor builds the program for a platform, and returns it with its archive.
func archiveFor(ctx context.Context, b builder, p platform) (program, archive file, _ error) {
	licence, err := b.licence()
	if err != nil {
		return file{}, file{}, err
	}
	program, err = b.program(ctx, p)
	if err != nil {
		return file{}, file{}, err
	}
	extension, write := "tar.gz", writeTarGz
	if p.os == "windows" {
		extension, write = "zip", writeZip
	}
	var packed bytes.Buffer
	err = write(&packed, []file{program, licence})
	return program, readable(fmt.Sprintf("keyward_%s_%s_%s.%s", b.version, p.os, p.arch, extension), packed.Bytes()), err
}
