package cli

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

// The values of --output that kubectl has. Without the flag, a command prints text.
const (
	outputJSON = "json"
	outputYAML = "yaml"
	// outputWide is the usual table with more columns.
	outputWide = "wide"
)

// bindOutput adds -o, which takes json, yaml and the further formats that the command has, such as outputWide.
func bindOutput(cmd *cobra.Command, output *string, further ...string) {
	formats := append([]string{outputJSON, outputYAML}, further...)
	cmd.Flags().VarP(outputFlag{output, formats}, "output", "o", anyOf(formats)+"; by default text")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // it has just been added
}

// outputFlag refuses an unknown format while the flags are parsed, so before the command has done anything.
type outputFlag struct {
	chosen  *string
	formats []string
}

func (f outputFlag) String() string { return *f.chosen }
func (f outputFlag) Type() string   { return "string" }

func (f outputFlag) Set(text string) error {
	format := strings.ToLower(text)
	if format != "" && !slices.Contains(f.formats, format) {
		return fmt.Errorf("%q is not %s", text, anyOf(f.formats))
	}
	*f.chosen = format
	return nil
}

// isStructured says whether a format is one that printStructured prints.
func isStructured(output string) bool { return output == outputJSON || output == outputYAML }

// printStructured prints a value as JSON or as YAML. Both have the fields that its JSON tags name.
func printStructured(w io.Writer, output string, value any) error {
	if output != outputYAML {
		return printJSON(w, value)
	}
	// The conversion reads JSON as YAML, which refuses the control characters that only printJSON escapes.
	var escaped strings.Builder
	if err := printJSON(&escaped, value); err != nil {
		return err
	}
	text, err := yaml.JSONToYAML([]byte(escaped.String()))
	if err != nil {
		return err
	}
	// The YAML library leaves a few characters as they are that can disguise text in a terminal. JSON escapes them, and is YAML too.
	if bytes.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
		text = []byte(escaped.String())
	}
	_, err = w.Write(text)
	return err
}

// widen adds the cells of -o wide to a row. They go before its last cell, which is free text of any length.
func widen(wide bool, row []string, cells ...string) []string {
	if !wide {
		return row
	}
	return slices.Insert(row, len(row)-1, cells...)
}

// anyOf lists alternatives, such as "a, b or c".
func anyOf(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " or " + names[last]
}
