// Command survey shows what the built-in rules redact in the files it is given.
// Run on files that hold no secret, it counts false redactions. Each string in
// a .jsonl file is redacted separately; any other file is one text.
package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"hmem-import/transcripts/redact"
)

func main() {
	var redactor redact.Redactor
	size, redactions := 0, 0
	for _, path := range os.Args[1:] {
		data, err := os.ReadFile(path)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		for _, text := range textsOf(path, data) {
			size += len(text)
			for line := range strings.Lines(redactor.Redact(text).String()) {
				if strings.Contains(line, "[REDACTED]") && !strings.Contains(text, line) {
					redactions += strings.Count(line, "[REDACTED]")
					fmt.Printf("%s: %.200s\n", path, strings.TrimSpace(line))
				}
			}
		}
	}
	fmt.Printf("%d redactions in %d bytes of text\n", redactions, size)
}

func textsOf(path string, data []byte) []string {
	if !strings.HasSuffix(path, ".jsonl") {
		return []string{string(data)}
	}
	var texts []string
	for line := range bytes.Lines(data) {
		decoder := jsontext.NewDecoder(bytes.NewBuffer(line), jsontext.AllowInvalidUTF8(true))
		for token, err := decoder.ReadToken(); err == nil; token, err = decoder.ReadToken() {
			if token.Kind() == '"' {
				texts = append(texts, token.String())
			}
		}
	}
	return texts
}
