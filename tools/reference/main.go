// Command reference writes the generated pages of the manual: api.md from the CRDs, and cli.md from the commands.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"keyward.dev/keyward/internal/app/manifests/reference"
	"keyward.dev/keyward/internal/cli"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: reference CRD-DIRECTORY OUTPUT-DIRECTORY")
	}
	if err := write(os.Args[1], os.Args[2]); err != nil {
		log.Fatal("reference: ", err)
	}
}

func write(crds, dir string) error {
	api, err := reference.Markdown(os.DirFS(crds))
	if err != nil {
		return err
	}
	// A flag's default can come from the environment, and the page must be the same on every machine.
	os.Clearenv()
	commands := commandsMarkdown(cli.NewCommand(cli.Environment{}))
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "api.md"), []byte(api), 0o644),
		os.WriteFile(filepath.Join(dir, "cli.md"), []byte(commands), 0o644),
	)
}
