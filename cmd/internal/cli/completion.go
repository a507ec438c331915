package cli

import (
	"cmp"
	"embed"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"hmem-import/cmd/internal/app"
	"hmem-import/transcripts"
)

// The scripts ask the binary, so they never fall behind its commands.
//
//go:embed completions
var completionScripts embed.FS

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCmd) Help() string {
	return `Put your shell's line in ~/.bashrc, in ~/.zshrc after compinit, or in ~/.config/fish/config.fish.

Examples:

  eval "$(hmem-import completion bash)"
  eval "$(hmem-import completion zsh)"
  hmem-import completion fish | source`
}

func (c *completionCmd) Run(a *env) error {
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
	for _, word := range words[:len(words)-1] {
		at := slices.IndexFunc(node.Children, func(child *kong.Node) bool { return child.Name == word })
		if at >= 0 && flagAwaitingValue(node, previous) == nil {
			node = node.Children[at]
		}
		if word != "=" { // bash makes three words of --agent=NAME
			previous = word
		}
	}
	// prefix is the start of the word, which stays as it is: "--agent=NAME,".
	prefix := ""
	if flag, _, joined := strings.Cut(typed, "="); joined && flag == "" {
		typed = ""
	} else if joined {
		prefix, previous = flag+"=", flag
	}
	if comma := strings.LastIndex(typed, ","); comma >= 0 {
		prefix = typed[:comma+1]
	}
	for _, candidate := range candidatesAt(node, previous, typed) {
		if candidate != "" && strings.HasPrefix(prefix+candidate, typed) {
			fmt.Fprintln(w, prefix+candidate)
		}
	}
}

// flagsAt includes the flags of a group's default command, as `inbox --limit 5` may.
func flagsAt(node *kong.Node) []*kong.Flag {
	return slices.Concat(cmp.Or(node.DefaultCmd, node).AllFlags(true)...)
}

func flagAwaitingValue(node *kong.Node, word string) *kong.Flag {
	for _, flag := range flagsAt(node) {
		if !flag.IsBool() && (word == "--"+flag.Name || word == "-"+string(flag.Short)) {
			return flag
		}
	}
	return nil
}

func candidatesAt(node *kong.Node, previous, typed string) (words []string) {
	if flag := flagAwaitingValue(node, previous); flag != nil {
		return valuesOf(flag.Value)
	}
	if strings.HasPrefix(typed, "-") {
		for _, flag := range flagsAt(node) {
			words = append(words, "--"+flag.Name)
		}
		return words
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
	switch value.Target.Interface().(type) {
	case transcripts.Agent, []transcripts.Agent:
		return app.AgentNames()
	case destinationName, []destinationName:
		return destinationNames()
	}
	if value.Name == "extractor" {
		return app.ExtractorNames
	}
	return value.EnumSlice()
}
