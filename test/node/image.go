package node

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing/fstest"
)

// IdleImage does nothing until it is told to end. Each pod's sandbox runs it too.
const IdleImage = "localhost/idle:1"

func (n *Node) importIdleImage(ctx context.Context) error {
	return n.ImportProgram(ctx, IdleImage, n.Built("keyapp"), "idle")
}

// ImportProgram gives the node an image that has only one static program, which it runs with args.
func (n *Node) ImportProgram(ctx context.Context, image, program string, args ...string) error {
	content, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	name := filepath.Base(program)
	layer, err := tarOf(fstest.MapFS{name: {Data: content, Mode: 0o755}})
	if err != nil {
		return err
	}
	config, configErr := json.Marshal(map[string]any{
		"os": "linux", "architecture": runtime.GOARCH,
		"config": map[string]any{"Entrypoint": append([]string{"/" + name}, args...)},
		"rootfs": map[string]any{"type": "layers", "diff_ids": []string{fmt.Sprintf("sha256:%x", sha256.Sum256(layer))}},
	})
	// This is the format of `docker save`, which is the shortest to write.
	manifest, manifestErr := json.Marshal([]map[string]any{{"Config": "config.json", "RepoTags": []string{image}, "Layers": []string{"layer.tar"}}})
	if err := errors.Join(configErr, manifestErr); err != nil {
		return err
	}
	return n.importFiles(ctx, fstest.MapFS{"manifest.json": {Data: manifest}, "config.json": {Data: config}, "layer.tar": {Data: layer}})
}

func (n *Node) importFiles(ctx context.Context, files fs.FS, flags ...string) error {
	archive, err := tarOf(files)
	if err != nil {
		return err
	}
	cmd := n.ctr(ctx, append(append([]string{"images", "import"}, flags...), "-")...)
	cmd.Stdin = bytes.NewReader(archive)
	_, err = run(cmd)
	return err
}

func tarOf(files fs.FS) ([]byte, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	err := errors.Join(writer.AddFS(files), writer.Close())
	return archive.Bytes(), err
}
