package cli

import (
	"embed"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"hmem-import/curate"
)

// The scripts ask the binary, so they never fall behind its commands.
//
//go:embed completions
var completionScripts embed.FS

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCmd) Help() string {
	return `Example:

  hmem-import completion bash > ~/.local/share/bash-completion/completions/hmem-import`
}

func (c *completionCmd) Run(a *app) error {
	script, err := completionScripts.ReadFile("completions/hmem-import." + c.Shell)
	if err != nil {
		return err
	}
	_, err = a.stdout.Write(script)
	return err
}

// completeCommand is what the scripts run, with the words typed so far. It is
// kept from the parser, which would take those words for its own flags.
const completeCommand = "__complete"

// complete prints what the last word could become, one to a line. With no
// output, the shell completes file names.
func complete(w io.Writer, root *kong.Node, words []string) {
	if len(words) == 0 {
		return
	}
	node, typed, previous := root, words[len(words)-1], ""
	for _, previous = range words[:len(words)-1] {
		if at := slices.IndexFunc(node.Children, func(child *kong.Node) bool { return child.Name == previous }); at >= 0 {
			node = node.Children[at]
		}
	}
	for _, candidate := range candidatesAt(node, previous, typed) {
		if candidate != "" && strings.HasPrefix(candidate, typed) {
			fmt.Fprintln(w, candidate)
		}
	}
}

func candidatesAt(node *kong.Node, previous, typed string) []string {
	var flags, words []string
	for _, flag := range slices.Concat(node.AllFlags(true)...) {
		if !flag.IsBool() && (previous == "--"+flag.Name || previous == "-"+string(flag.Short)) {
			return valuesOf(flag.Value)
		}
		flags = append(flags, "--"+flag.Name)
	}
	if strings.HasPrefix(typed, "-") {
		return flags
	}
	for _, child := range node.Children {
		if !child.Hidden {
			words = append(words, child.Name)
		}
	}
	for _, argument := range node.Positional {
		words = append(words, valuesOf(argument)...)
	}
	return words
}

func valuesOf(value *kong.Value) []string {
	var values []string
	switch value.Target.Interface().(type) {
	case agentName, []agentName:
		for _, source := range sources() {
			values = append(values, string(source.Agent()))
		}
	case destinationName, []destinationName:
		values = []string{string(curate.DestAgentsMD), string(curate.DestGlobal), string(curate.DestHindsight), string(curate.DestMemini)}
	default:
		values = value.EnumSlice()
	}
	return values
}
