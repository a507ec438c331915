package redact

import "strings"

// findSecretData finds every value under the data or stringData of a Kubernetes Secret, in YAML or JSON.
func findSecretData(s string, at span) (found []span) {
	const reach, mostLines = 1024, 200
	key := letter.skipBack(s, at.from, len("string"))
	from, sep := readSeparator(s, at.to)
	if name := s[key:at.to]; sep != ":" || name != "data" && name != "stringData" {
		return nil
	}
	around := s[max(key-reach, 0):min(at.to+reach, len(s))]
	if !strings.Contains(around, "kind: Secret") && !strings.Contains(around, `"Secret"`) && !strings.Contains(around, "Opaque") && !strings.Contains(around, "get secret") {
		return nil
	}
	if before := s[max(key-reach, 0):key]; strings.LastIndex(before, "kind: ConfigMap") > strings.LastIndex(before, "kind: Secret") {
		return nil
	}
	inBraces, depth := byteAt(s, from) == '{', key-lineChar.skipBack(s, key, maxIndent)
	for range mostLines {
		entry := entryGap.skipAtMost(s, from, 2*maxIndent)
		if !inBraces && entry-lineChar.skipBack(s, entry, maxIndent) <= depth {
			break
		}
		if from, sep = readSeparator(s, dotted.skipAtMost(s, entry, maxName)); sep != ":" {
			break
		}
		v := readValue(s, from, bareChar)
		if secret := literalSpan(s, v); !secret.isEmpty() && alnum.any(v.text) {
			found = append(found, secret)
		}
		from = v.to
		if strings.HasPrefix(v.text, placeholder[:len(placeholder)-1]) && !v.quoted {
			from++
		}
	}
	return found
}

var entryGap = newCharset(" \t\n{,\"'")
