package backup

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"filippo.io/age"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/app/backup/agekey"
	"keyward.dev/keyward/internal/kube"
)

// The errors of the JSON and age libraries can quote their input, so those about the file's content are not passed on.
var (
	errDamaged   = errors.New("it is damaged or cut short")
	errNotBackup = errors.New("it was decrypted, and is not a backup of Keyward")
)

// Read decrypts and verifies a whole file, in memory. progress is told how many entries have been read.
func Read(source io.Reader, identities []age.Identity, progress func(entries int)) (*File, error) {
	plain, err := decrypt(source, identities)
	if err != nil {
		return nil, err
	}
	lines := &lineReader{scanner: bufio.NewScanner(plain)}
	lines.scanner.Buffer(nil, maxLine)
	file := &File{}
	if file.Header, err = readHeader(lines); err != nil {
		return nil, err
	}
	seen := sets.New[string]()
	for {
		line, err := lines.next()
		if errors.Is(err, io.EOF) {
			return nil, errors.New("it is incomplete, as it lacks its last line")
		}
		if err != nil {
			return nil, err
		}
		var e entry
		if json.Unmarshal(line, &e) != nil {
			return nil, fmt.Errorf("line %d is not an entry", lines.budget.lines)
		}
		if e.Kind == kindEnd {
			if err := checkEnd(lines, e.Entries, seen.Len()); err != nil {
				return nil, err
			}
			return file, nil
		}
		if err := file.add(e); err != nil {
			return nil, fmt.Errorf("the entry on line %d is refused: %w", lines.budget.lines, err)
		}
		id := string(e.Kind)
		if e.Kind != KindDigestKey {
			id += " " + e.Namespace + "/" + e.Name
		}
		if seen.Has(id) {
			return nil, fmt.Errorf("it has %s twice", id)
		}
		seen.Insert(id)
		progress(seen.Len())
	}
}

func decrypt(source io.Reader, identities []age.Identity) (io.Reader, error) {
	buffered := bufio.NewReader(source)
	if _, err := buffered.Peek(1); errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	} else if err != nil {
		return nil, err
	}
	encrypted, isAge := agekey.Unarmor(buffered)
	if !isAge {
		return nil, errors.New("it is not a file that age has encrypted")
	}
	// The header is read apart, so that its errors can be told from those of a key, such as a wrong passphrase.
	var start bytes.Buffer
	if _, err := age.ExtractHeader(io.TeeReader(io.LimitReader(encrypted, maxLine), &start)); err != nil {
		return nil, errDamaged
	}
	plain, err := age.Decrypt(io.MultiReader(&start, encrypted), identities...)
	if _, isWrongKey := errors.AsType[*age.NoIdentityMatchError](err); isWrongKey {
		return nil, errors.New("none of the given keys opens it")
	}
	if err != nil {
		return nil, fmt.Errorf("it is damaged, or the key cannot be used: %w", err)
	}
	return plain, nil
}

func readHeader(lines *lineReader) (header Header, err error) {
	line, err := lines.next()
	if errors.Is(err, io.EOF) {
		return Header{}, errNotBackup
	}
	if err != nil {
		return Header{}, err
	}
	// A later format may have changed any other field.
	switch format := kube.StoredFormat(string(line)); {
	case format > Format:
		return Header{}, fmt.Errorf("a later release wrote it in format %d, and this one reads format %d; restore it with that release", format, Format)
	case format != Format, json.Unmarshal(line, &header) != nil, header.Kind != kindHeader:
		return Header{}, errNotBackup
	}
	return header, nil
}

// checkEnd reads to the end of the file, because only there does age notice that its last part is missing.
func checkEnd(lines *lineReader, counted, found int) error {
	switch _, err := lines.next(); {
	case err == nil:
		return errors.New("it goes on after its last line")
	case !errors.Is(err, io.EOF):
		return err
	case counted != found:
		return fmt.Errorf("it has %d entries, and its last line counts %d", found, counted)
	}
	return nil
}

type lineReader struct {
	scanner *bufio.Scanner
	budget  budget
}

// next returns io.EOF only at the true end of an intact file.
func (r *lineReader) next() ([]byte, error) {
	hasLine := r.scanner.Scan()
	switch err := r.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, errLongLine
	case err != nil:
		return nil, errDamaged
	case !hasLine:
		return nil, io.EOF
	}
	return r.scanner.Bytes(), r.budget.spend(r.scanner.Bytes())
}
