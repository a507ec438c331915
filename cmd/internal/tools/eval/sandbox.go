package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"hmem-import/cmd/internal/cli"
)

// sandbox is a scratch project and state folder that commands run in.
type sandbox struct {
	root, project string
	environment   []string // as it was before
}

func newSandbox(keepHome bool) (*sandbox, error) {
	root, err := os.MkdirTemp("", "hmem-eval")
	if err != nil {
		return nil, err
	}
	s := &sandbox{root: root, project: filepath.Join(root, "project"), environment: os.Environ()}
	if !keepHome {
		os.Clearenv()
		err = errors.Join(os.Setenv("HOME", root), os.Setenv("USERPROFILE", root))
	}
	err = errors.Join(err, os.Setenv("HMEM_HOME", filepath.Join(root, "state")), os.Mkdir(s.project, 0o700))
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close removes the folders and puts the environment back.
func (s *sandbox) Close() error {
	os.Clearenv()
	errs := []error{os.RemoveAll(s.root)}
	for _, variable := range s.environment {
		if name, value, _ := strings.Cut(variable, "="); name != "" {
			errs = append(errs, os.Setenv(name, value))
		}
	}
	return errors.Join(errs...)
}

// command runs hmem-import in the project and decodes its report into result.
func (s *sandbox) command(result any, args ...string) error {
	var stdout, stderr bytes.Buffer
	code := cli.Main(append([]string{"-C", s.project, "--json"}, args...), strings.NewReader(""), &stdout, &stderr)
	if code != 0 {
		return fmt.Errorf("hmem-import %s: exit code %d\n%s", strings.Join(args, " "), code, &stderr)
	}
	return json.Unmarshal(stdout.Bytes(), result)
}
