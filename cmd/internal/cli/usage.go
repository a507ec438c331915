package cli

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
)

// explainParseError puts kong's complaint in the user's terms. It also returns the
// command, as far as it was understood.
func explainParseError(err error) (command *kong.Node, explained error) {
	parse, ok := errors.AsType[*kong.ParseError](err)
	if !ok || parse.Context == nil {
		return nil, err
	}
	command = parse.Context.Selected()
	if word, stray := strings.CutPrefix(err.Error(), "unexpected argument "); stray && (command == nil || !command.Leaf()) {
		return command, fmt.Errorf("unknown command %s", word)
	}
	if command != nil {
		missing := func(argument *kong.Value) bool {
			return strings.HasPrefix(err.Error(), `expected "<`+argument.Name+">")
		}
		if at := slices.IndexFunc(command.Positional, missing); at >= 0 {
			return command, fmt.Errorf("%s needs <%s>. %s", nameOf(command), command.Positional[at].Name, command.Positional[at].Help)
		}
	}
	return command, err
}

// nameOf returns a command's words, without its aliases.
func nameOf(command *kong.Node) string {
	name, _, _ := strings.Cut(command.Path(), " (")
	return name
}

// decodeCount reads a flag such as --limit, of which kong would say that it is no "64 bit uint".
func decodeCount(ctx *kong.DecodeContext, target reflect.Value) error {
	token := ctx.Scan.Pop()
	if token.IsEOL() {
		return errors.New("give a whole number, such as 10")
	}
	n, err := strconv.ParseUint(token.String(), 10, strconv.IntSize-1)
	if err != nil {
		return fmt.Errorf("%q is not a count: write a whole number, such as 10", token)
	}
	target.SetUint(n)
	return nil
}
