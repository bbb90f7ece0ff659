// Command reference writes the API reference, from a directory of CRDs to a file.
package main

import (
	"log"
	"os"

	"keyward.dev/keyward/internal/app/manifests/reference"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: reference CRD-DIRECTORY OUTPUT-FILE")
	}
	text, err := reference.Markdown(os.DirFS(os.Args[1]))
	if err == nil {
		err = os.WriteFile(os.Args[2], []byte(text), 0o644)
	}
	if err != nil {
		log.Fatal("reference: ", err)
	}
}
