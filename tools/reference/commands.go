package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const commandsIntroduction = "# Commands and flags\n\n" +
	"<!-- `make reference` writes this page from the commands' help. Edit that, in internal/cli. -->\n\n" +
	"```sh\nkeyward status msec/db -n databases -o wide\n```\n\n" +
	"This page has what `keyward COMMAND --help` prints. [Output and exit codes](output.md) explains the conventions that the commands share, and what they print.\n\n"

// commandsMarkdown describes a command and all those below it.
func commandsMarkdown(root *cobra.Command) string {
	root.InitDefaultCompletionCmd()
	var page strings.Builder
	page.WriteString(commandsIntroduction + "| Command | Purpose |\n|---|---|\n")
	for _, cmd := range root.Commands() {
		if cmd.IsAvailableCommand() {
			fmt.Fprintf(&page, "| [`%s`](#%s) | %s |\n", cmd.Name(), strings.ReplaceAll(cmd.CommandPath(), " ", "-"), escape(cmd.Short))
		}
	}
	writeCommand(&page, root)
	return page.String()
}

func writeCommand(page *strings.Builder, cmd *cobra.Command) {
	fmt.Fprintf(page, "\n## %s\n\n", cmd.CommandPath())
	if cmd.Name() == "completion" {
		// Its subcommands' help is the library's own, and is laid out for a terminal.
		page.WriteString("Print the completion script for `bash`, `fish`, `powershell` or `zsh`. `keyward completion SHELL --help` says how to load it.\n")
		return
	}
	if cmd.Runnable() {
		fmt.Fprintf(page, "```text\n%s\n```\n\n", cmd.UseLine())
	}
	page.WriteString(description(cmd.Long))
	if cmd.Example != "" {
		fmt.Fprintf(page, "\n```sh\n%s\n```\n", strings.TrimPrefix(strings.ReplaceAll(cmd.Example, "\n  ", "\n"), "  "))
	}
	if cmd.HasAvailableLocalFlags() {
		page.WriteString("\n| Flag | Default | Meaning |\n|---|---|---|\n")
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				page.WriteString(flagRow(flag))
			}
		})
	}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			writeCommand(page, child)
		}
	}
}

// description keeps the layout of indented lines, by making them a block of code.
func description(help string) string {
	var text strings.Builder
	inBlock := false
	for line := range strings.SplitSeq(strings.TrimSpace(help), "\n") {
		isIndented := strings.HasPrefix(line, "  ")
		switch {
		case isIndented && !inBlock:
			text.WriteString("\n```text\n")
		case !isIndented && inBlock:
			text.WriteString("```\n\n")
		}
		inBlock = isIndented
		if !inBlock {
			line = escape(line)
		}
		text.WriteString(line + "\n")
	}
	if inBlock {
		text.WriteString("```\n")
	}
	return strings.ReplaceAll(text.String(), "\n\n\n", "\n\n")
}

func flagRow(flag *pflag.Flag) string {
	name := "--" + flag.Name
	if kind := flag.Value.Type(); kind != "bool" {
		name += " " + kind
	}
	name = "`" + name + "`"
	if flag.Shorthand != "" {
		name = "`-" + flag.Shorthand + "`, " + name
	}
	byDefault := "`" + flag.DefValue + "`"
	if flag.DefValue == "" || flag.DefValue == "[]" || flag.DefValue == "false" {
		byDefault = ""
	}
	return fmt.Sprintf("| %s | %s | %s |\n", name, inCell.Replace(byDefault), inCell.Replace(escape(flag.Usage)))
}

var (
	inCell = strings.NewReplacer("|", `\|`, "\n", " ")
	markup = strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "[", `\[`, "~", `\~`, "$", `\$`)
)

// escape keeps help from being read as markup. What it has between backticks stays code.
func escape(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = markup.Replace(parts[i])
	}
	return strings.Join(parts, "`")
}
