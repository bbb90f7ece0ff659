// Package manifestfile reads the manifests that users pass with -f, as kubectl would read them,
// and remembers where each object and field was written. No error quotes a value from a file.
package manifestfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Stdin is the path that stands for standard input, and StdinName is its name in a Position.
const (
	Stdin     = "-"
	StdinName = "<stdin>"
)

// The limits are far above real use: the API server stores no object of more than about 1.5 MiB.
const (
	maxInputBytes    = 128 << 20
	maxDocumentBytes = 16 << 20
	// maxNodes counts the keys and values of one document, with its aliases expanded.
	maxNodes   = 1_000_000
	maxObjects = 100_000
)

// Position is a place in the input. Line counts from 1, and is 0 for a file as a whole.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Fault is a document that is not a well-formed object. Its message has the remedy.
type Fault struct {
	Position
	Message string
}

func (f *Fault) Error() string { return f.String() + ": " + f.Message }

// Set is what was read, in the order of the input.
type Set struct {
	Objects []*Object
	// Faults has the documents that gave no object. A caller must not go on as if they were absent.
	Faults []*Fault
}

// Err joins the faults, and is nil if there are none.
func (s *Set) Err() error {
	var faults []error
	for _, fault := range s.Faults {
		faults = append(faults, fault)
	}
	return errors.Join(faults...)
}

// Read reads files, folders and Stdin. In a folder it reads the .yaml, .yml and .json files at any
// depth, except hidden ones and those that hold nothing like an object, such as a chart's values.
// The error says that a path cannot be read, or that the input is past a limit.
func Read(paths []string, stdin io.Reader) (*Set, error) {
	r := reader{bytesLeft: maxInputBytes, seen: map[string]bool{}}
	for _, path := range paths {
		if err := r.readPath(path, stdin); err != nil {
			return nil, err
		}
	}
	return &r.set, nil
}

type reader struct {
	set       Set
	bytesLeft int64
	// seen keeps a file that two paths lead to from being read twice.
	seen map[string]bool
}

func (r *reader) readPath(path string, stdin io.Reader) error {
	if path == Stdin {
		return r.readStream(StdinName, stdin, false)
	}
	if strings.Contains(path, "://") {
		return errors.New("-f takes files, folders and -, and no URL; download it first, or pipe it to -f -")
	}
	info, err := os.Stat(path)
	if err != nil {
		return unreadable(path, err)
	}
	if info.IsDir() {
		return r.readFolder(path)
	}
	return r.readFile(path, false)
}

func (r *reader) readFolder(folder string) error {
	return fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(folder, name)
		isHidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return unreadable(path, err)
		case isHidden && entry.IsDir():
			return fs.SkipDir
		case isHidden || entry.IsDir() || !hasManifestExtension(name):
			return nil
		}
		return r.readFile(path, true)
	})
}

func hasManifestExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

func (r *reader) readFile(path string, isInFolder bool) error {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return unreadable(path, err)
	}
	if r.seen[absolute] {
		return nil
	}
	r.seen[absolute] = true
	file, err := os.Open(path)
	if err != nil {
		return unreadable(path, err)
	}
	defer file.Close()
	return r.readStream(path, file, isInFolder)
}

func (r *reader) readStream(name string, stream io.Reader, isInFolder bool) error {
	decoded := transform.NewReader(stream, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, r.bytesLeft+1))
	if err != nil {
		return unreadable(name, err)
	}
	r.bytesLeft -= int64(len(text))
	if r.bytesLeft < 0 {
		return fmt.Errorf("%s: the input is larger than %d MiB; pass fewer files at a time", name, maxInputBytes>>20)
	}
	objectsBefore, faultsBefore := len(r.set.Objects), len(r.set.Faults)
	isManifest := false
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	// Files that were joined keep their byte order marks, which kubectl accepts at the start of each document.
	text = bytes.ReplaceAll(text, []byte("---\n\ufeff"), []byte("---\n"))
	for doc := range documentsOf(name, text) {
		objects, faults := doc.objects()
		r.set.Objects = append(r.set.Objects, objects...)
		r.set.Faults = append(r.set.Faults, faults...)
		if len(r.set.Objects)+len(r.set.Faults) > maxObjects {
			return fmt.Errorf("%s: the input has more than %d objects; pass fewer files at a time", name, maxObjects)
		}
		isManifest = isManifest || slices.ContainsFunc(faults, func(f *Fault) bool { return f.Message != notAnObject })
	}
	if isInFolder && !isManifest && len(r.set.Objects) == objectsBefore {
		r.set.Faults = r.set.Faults[:faultsBefore]
	}
	return nil
}

func unreadable(path string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}
