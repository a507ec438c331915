package histfile

import (
	"slices"
	"strings"

	"hmem-import/transcripts"
)

// Refused stands for a refused tool's error where that held the user's reason.
const Refused = "The user rejected this tool call."

// Answer returns the records of a question and the answers to it. An option that
// was only chosen is in the agent's words, so it goes with the question.
func Answer(question string, options []string, answers ...string) []transcripts.Record {
	var typed []string
	answered := false
	for _, answer := range answers {
		if answer = strings.TrimSpace(answer); answer == "" {
			continue
		}
		if answered = true; slices.ContainsFunc(options, func(option string) bool { return strings.TrimSpace(option) == answer }) {
			question += "\nChosen: " + answer
		} else {
			typed = append(typed, answer)
		}
	}
	if !answered {
		return nil
	}
	records := []transcripts.Record{{Kind: transcripts.Assistant, Text: strings.TrimSpace(question), InDialog: true}}
	if typed != nil {
		records = append(records, transcripts.Record{Kind: transcripts.User, Text: strings.Join(typed, "\n"), InDialog: true})
	}
	return records
}

// SplitAnswer takes apart an answer that joins chosen options, and then any typed words, with commas.
func SplitAnswer(options []string, answer string) []string {
	answer = strings.TrimSpace(answer)
	longest := ""
	for _, option := range options {
		if len(option) > len(longest) && strings.HasPrefix(answer+", ", option+", ") {
			longest = option
		}
	}
	if longest == "" {
		return []string{answer}
	}
	return append([]string{longest}, SplitAnswer(options, strings.TrimPrefix(answer[len(longest):], ", "))...)
}

// Refusal returns the records of a reason that the user typed for saying no.
func Refusal(reason string) []transcripts.Record {
	return []transcripts.Record{{Kind: transcripts.Interruption}, {Kind: transcripts.User, Text: strings.TrimSpace(reason), InDialog: true}}
}
