package safefile

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"
)

// editors save a file in each of the usual ways.
var editors = map[string]func(path, text string) error{
	"in place": func(path, text string) error { return os.WriteFile(path, []byte(text), 0o600) },
	"by rename": func(path, text string) error {
		return errors.Join(os.WriteFile(path+".new", []byte(text), 0o600), os.Rename(path+".new", path))
	},
	"after removing": func(path, text string) error {
		return errors.Join(os.Remove(path), os.WriteFile(path, []byte(text), 0o600))
	},
}

// beforeSwaps runs one step before each of the next swaps.
func beforeSwaps(t *testing.T, steps ...func() error) {
	t.Cleanup(func() { swap = swapFiles })
	swap = func(a, b string) error {
		if len(steps) > 0 {
			if err := steps[0](); err != nil {
				t.Fatal(err)
			}
			steps = steps[1:]
		}
		return swapFiles(a, b)
	}
}

func TestASaveAfterTheLastCheckStands(t *testing.T) {
	for name, save := range editors {
		t.Run(name, func(t *testing.T) {
			for _, saves := range [][]string{{"first"}, {"first", "second"}, {"first", "second", "third"}} {
				path := existing(t)
				var steps []func() error
				for _, text := range saves {
					steps = append(steps, func() error { return save(path, text) })
				}
				beforeSwaps(t, steps...)
				if err := ReplaceIf(path, []byte("old"), []byte("ours"), PrivateFile); !errors.Is(err, ErrChanged) {
					t.Error(err)
				}
				expectAlone(t, path, saves[len(saves)-1])
			}

			path := existing(t)
			t.Cleanup(func() { rename = os.Rename })
			rename = func(from, to string) error { return errors.Join(save(path, "saved"), os.Rename(from, to)) }
			if err := RemoveIf(path, []byte("old")); !errors.Is(err, ErrChanged) {
				t.Error(err)
			}
			expectAlone(t, path, "saved")
		})
	}
}

func TestTheFolderIsSyncedOnlyWithTheContentThatStands(t *testing.T) {
	for _, want := range []string{"ours", "saved"} {
		path := existing(t)
		if want == "saved" {
			beforeSwaps(t, func() error { return editors["by rename"](path, want) })
		}
		var synced []string
		t.Cleanup(func() { syncDir = syncDirectory })
		syncDir = func(string) error {
			text, err := os.ReadFile(path)
			synced = append(synced, string(text))
			return err
		}
		err := ReplaceIf(path, []byte("old"), []byte("ours"), PrivateFile)
		if !slices.Equal(synced, []string{want}) {
			t.Errorf("synced with %q, want %q alone; error: %v", synced, want, err)
		}
	}
}

func TestOnlyTheExpectedContentIsReplaced(t *testing.T) {
	path := existing(t)
	for _, old := range []string{"", "older"} {
		if err := ReplaceIf(path, []byte(old), []byte("ours"), PrivateFile); !errors.Is(err, ErrChanged) {
			t.Error(err)
		}
	}
	expectAlone(t, path, "old")
	if err := errors.Join(ReplaceIf(path, []byte("old"), []byte("ours"), PrivateFile), RemoveIf(path, []byte("ours")),
		ReplaceIf(path, nil, []byte("anew"), PrivateFile)); err != nil {
		t.Error(err)
	}
	expectAlone(t, path, "anew")
}

func TestASlowSaveThroughAnOpenFileStands(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux says whether a file is open for writing")
	}
	path := existing(t)
	beforeSwaps(t, func() error {
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		time.AfterFunc(50*time.Millisecond, func() { _ = writeAndClose(f, []byte("saved")) })
		return err
	})
	if err := ReplaceIf(path, []byte("old"), []byte("ours"), PrivateFile); !errors.Is(err, ErrChanged) {
		t.Error(err)
	}
	expectAlone(t, path, "saved")
}
