package backup

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"keyward.dev/keyward/internal/app/backup/agekey"
)

// WriteFile has write fill a new file beside path, and only then gives that the name. So a failure leaves an earlier backup as it was.
// write is told whether there is one.
func WriteFile(path string, write func(out io.Writer, replaces bool) error) (err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	replaces, err := holdsBackup(path)
	if err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(path), ".keyward-backup-*.partial")
	if err != nil {
		return fmt.Errorf("cannot write in the folder of %s: %w", path, err)
	}
	defer func() {
		if err != nil {
			_ = partial.Close()
			_ = os.Remove(partial.Name())
		}
	}()
	if err := write(partial, replaces); err != nil {
		return err
	}
	if err := partial.Sync(); err != nil {
		return err
	}
	if err := partial.Close(); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}

// holdsBackup returns an error if path is something that must not be replaced, such as the private key.
func holdsBackup(path string) (bool, error) {
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case !info.Mode().IsRegular():
		return false, fmt.Errorf("%s is not a regular file; name one, or give - for standard output", path)
	case info.Size() == 0:
		return false, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	if encrypted, isAge := agekey.Unarmor(bufio.NewReader(file)); !isAge || hasPassphrase(encrypted) {
		return false, fmt.Errorf("%s exists and is not a backup, so it is left as it is; choose another name", path)
	}
	return true, nil
}

// hasPassphrase is true of a key that `age -p` has encrypted, and never of a backup.
func hasPassphrase(encrypted io.Reader) bool {
	const start = "age-encryption.org/v1\n-> scrypt "
	found, _ := bufio.NewReader(encrypted).Peek(len(start)) // A shorter file gives what it has.
	return bytes.Equal(found, []byte(start))
}
