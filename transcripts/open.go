package transcripts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// StandardInput is the path that stands for standard input.
const StandardInput = "-"

// maxPipedBytes bounds what is held in memory for input that can be read only once.
const maxPipedBytes = 1 << 30

// Open lists the sessions in the files and folders that the user named. A path
// that holds no session is an error in the listing.
func Open(ctx context.Context, sources []Source, paths []string, stdin io.Reader) Listing {
	var all Listing
	for _, path := range paths {
		input, err := inputAt(path, stdin)
		if err != nil {
			all.Errors = append(all.Errors, err)
			continue
		}
		listing, recognized := Recognize(ctx, sources, input)
		if !recognized && input.IsDir {
			listing = Walk(ctx, input.Path, func(input Input) (Listing, bool) { return Recognize(ctx, sources, input) })
			recognized = len(listing.Refs)+len(listing.Errors) > 0
		}
		if !recognized {
			problem := "is not a transcript"
			if input.IsDir {
				problem = "holds no transcript"
			}
			listing.Errors = append(listing.Errors, fmt.Errorf(
				"%s %s: give a session file, export, database or history folder of a supported agent (`hmem-import sessions` shows where they are kept)",
				input.Path, problem))
		}
		all.Add(listing)
	}
	return all
}

func inputAt(path string, stdin io.Reader) (Input, error) {
	if path == StandardInput {
		return pipedInput("standard input", stdin)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return Input{}, err
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Input{}, fmt.Errorf("%s does not exist: check the path", path)
	case err != nil:
		return Input{}, err
	case info.IsDir():
		return Input{Path: path, IsDir: true}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return Input{}, fmt.Errorf("%w: check the file's permissions", err)
	}
	defer file.Close()
	if info.Mode().IsRegular() {
		return Input{Path: path}, nil
	}
	return pipedInput(path, file)
}

func pipedInput(label string, pipe io.Reader) (Input, error) {
	data, err := io.ReadAll(io.LimitReader(pipe, maxPipedBytes+1))
	if err != nil {
		return Input{}, fmt.Errorf("read %s: %w", label, err)
	}
	if len(data) > maxPipedBytes {
		return Input{}, fmt.Errorf("%s holds more than 1 GiB: save it as a file and give its path", label)
	}
	return Input{Path: label, Data: data}, nil
}

// Recognize lists an input with the first source that knows it.
func Recognize(ctx context.Context, sources []Source, input Input) (Listing, bool) {
	for _, source := range sources {
		if listing, ok := source.Recognize(ctx, input); ok {
			return listing, true
		}
	}
	return Listing{}, false
}

// Walk offers everything below a folder to recognize. It follows links to
// files but not to folders, so it cannot loop.
func Walk(ctx context.Context, root string, recognize func(Input) (Listing, bool)) Listing {
	var all Listing
	unrecognized := 0
	// The separator makes a root that is itself a link count as a folder.
	start := root + string(filepath.Separator)
	err := filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			all.Errors = append(all.Errors, err)
			return nil
		case path == start:
			return nil
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !entry.IsDir() && !isRegularFile(path):
			return nil
		}
		listing, recognized := recognize(Input{Path: path, IsDir: entry.IsDir()})
		all.Add(listing)
		if recognized && entry.IsDir() {
			return fs.SkipDir
		}
		if !recognized && !entry.IsDir() {
			unrecognized++
		}
		return ctx.Err()
	})
	if err != nil {
		all.Errors = append(all.Errors, err)
	}
	if unrecognized > 0 {
		all.Warnings = append(all.Warnings, Problem{Path: root, Message: fmt.Sprintf("files passed over as not transcripts: %d", unrecognized)})
	}
	return all
}

func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
