// Command train fits the detector's weights to the examples in data/ and writes
// them to the folder that it is given. The same examples give the same weights.
package main

import (
	"fmt"
	"os"
	"path/filepath"

	"hmem-import/curate/internal/detect/internal/model"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: train FOLDER")
		os.Exit(2)
	}
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "train:", err)
		os.Exit(1)
	}
}

func run(dir string) error {
	examples, err := readExamples(data)
	if err != nil {
		return err
	}
	for name, weights := range train(examples) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(weights), 0o644); err != nil {
			return err
		}
	}
	fmt.Printf("trained on %d sentences\n", len(examples))
	return nil
}

// train returns the weights by file name.
func train(examples []example) map[string]model.Weights {
	lasting := regression{size: 1 << 19, penalty: 2, caution: 12}
	personal := regression{size: 1 << 15, penalty: 2, caution: 1}
	for _, e := range examples {
		lasting.add(e.Sentence, model.RuleOdds(e.Sentence), e.label != passing)
		if e.label != passing {
			personal.add(e.Sentence, 0, e.label == global)
		}
	}
	return map[string]model.Weights{"lasting.bin": lasting.fit(), "personal.bin": personal.fit()}
}
