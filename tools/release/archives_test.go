package main

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestArchives(t *testing.T) {
	dir := filepath.Join(released(t, "archives"), "archives")
	licence, checksums := read(t, standIn, "LICENSE"), string(read(t, dir, "checksums.txt"))
	for name, p := range map[string]platform{
		"keyward_v1.2.3_linux_amd64.tar.gz":  {"linux", "amd64"},
		"keyward_v1.2.3_linux_arm64.tar.gz":  {"linux", "arm64"},
		"keyward_v1.2.3_darwin_amd64.tar.gz": {"darwin", "amd64"},
		"keyward_v1.2.3_darwin_arm64.tar.gz": {"darwin", "arm64"},
		"keyward_v1.2.3_windows_amd64.zip":   {"windows", "amd64"},
	} {
		content := read(t, dir, name)
		open, program := untarGz, "keyward"
		if p.os == "windows" {
			open, program = unzip, "keyward.exe"
		}
		files := open(t, content)
		expectProgramFor(t, p, files[program])
		if len(files) != 2 || !bytes.Equal(files["LICENSE"].content, licence) {
			t.Errorf("%s does not hold just the program and the licence", name)
		}
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256(content), name); !strings.Contains(checksums, line) {
			t.Errorf("no %q in:\n%s", line, checksums)
		}
	}

	t.Run("sha256sum accepts them", func(t *testing.T) {
		if _, err := exec.LookPath("sha256sum"); err != nil {
			t.Skip("sha256sum is not installed")
		}
		cmd := exec.CommandContext(t.Context(), "sha256sum", "-c", "checksums.txt")
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil || bytes.Count(output, []byte("\n")) != 5 {
			t.Errorf("%v:\n%s", err, output)
		}
	})
	t.Run("a second build gives the same, and drops older ones", func(t *testing.T) {
		stale := filepath.Join(dir, "keyward_v1.0.0_linux_amd64.tar.gz")
		must(t, os.WriteFile(stale, nil, 0o644))
		_, err := release(t, filepath.Dir(dir), "archives")
		must(t, err)
		if again := string(read(t, dir, "checksums.txt")); again != checksums {
			t.Errorf("the checksums were:\n%s\nand are:\n%s", checksums, again)
		}
		if _, err := os.Stat(stale); err == nil {
			t.Error("an older archive is still there")
		}
	})
}

func read(t *testing.T, dir, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return content
}

func untarGz(t *testing.T, content []byte) map[string]file {
	t.Helper()
	plain, err := gzip.NewReader(bytes.NewReader(content))
	must(t, err)
	return untar(t, plain)
}

func unzip(t *testing.T, content []byte) map[string]file {
	t.Helper()
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	must(t, err)
	files := map[string]file{}
	for _, entry := range archive.File {
		content, err := fs.ReadFile(archive, entry.Name)
		must(t, err)
		files[entry.Name] = file{name: entry.Name, mode: entry.Mode(), content: content}
	}
	return files
}
