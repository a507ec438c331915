package cli

import (
	"reflect"
	"slices"
	"strings"
)

// grammarFor returns what the parser needs for args, and where it will put the
// global flags. Building every command takes as long as the rest of the start,
// so a line that begins with a command and asks for no help gets that one alone.
func grammarFor(args []string) (grammar any, flags *globalFlags) {
	fields := reflect.VisibleFields(reflect.TypeFor[commandLine]())
	named := slices.IndexFunc(fields, func(field reflect.StructField) bool {
		_, isCommand := field.Tag.Lookup("cmd")
		return isCommand && strings.ToLower(field.Name) == strings.ReplaceAll(args[0], "-", "")
	})
	if named < 0 || slices.Contains(args, "--help") || slices.Contains(args, "-h") {
		whole := new(commandLine)
		return whole, &whole.globalFlags
	}
	version, _ := reflect.TypeFor[commandLine]().FieldByName("Version")
	narrow := reflect.New(reflect.StructOf([]reflect.StructField{
		{Name: "Flags", Type: reflect.TypeFor[globalFlags](), Tag: `embed:""`}, version, fields[named],
	}))
	flags, _ = reflect.TypeAssert[*globalFlags](narrow.Elem().Field(0).Addr())
	return narrow.Interface(), flags
}
