package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"io"
	"io/fs"
	"path"
	"time"
)

// fixedTime is on everything, so that the same source gives the same bytes.
// A zip file cannot hold a time before 1980.
var fixedTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// file is an entry of an archive or a layer. Root owns it.
type file struct {
	name    string
	mode    fs.FileMode
	content []byte
}

func readable(name string, content []byte) file {
	return file{name: name, mode: 0o644, content: content}
}

// writeTar writes files in order, each after the directories that hold it.
func writeTar(w io.Writer, files []file) error {
	archive := tar.NewWriter(w)
	written := map[string]bool{".": true}
	var writeDir func(string) error
	writeDir = func(dir string) error {
		if written[dir] {
			return nil
		}
		written[dir] = true
		if err := writeDir(path.Dir(dir)); err != nil {
			return err
		}
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir + "/", Mode: 0o755, ModTime: fixedTime})
	}
	for _, f := range files {
		if err := writeDir(path.Dir(f.name)); err != nil {
			return err
		}
		if err := archive.WriteHeader(&tar.Header{Name: f.name, Mode: int64(f.mode), Size: int64(len(f.content)), ModTime: fixedTime}); err != nil {
			return err
		}
		if _, err := archive.Write(f.content); err != nil {
			return err
		}
	}
	return archive.Close()
}

func writeTarGz(w io.Writer, files []file) error {
	compressed := gzip.NewWriter(w)
	if err := writeTar(compressed, files); err != nil {
		return err
	}
	return compressed.Close()
}

func writeZip(w io.Writer, files []file) error {
	archive := zip.NewWriter(w)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: fixedTime}
		header.SetMode(f.mode)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := entry.Write(f.content); err != nil {
			return err
		}
	}
	return archive.Close()
}
