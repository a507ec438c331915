package textfile

import (
	"strings"
	"testing"
)

func TestEachEncodingReadsAlike(t *testing.T) {
	const text = "a:é\r\n😀"
	for _, stored := range []string{
		text, "\xef\xbb\xbf" + text,
		"\xff\xfea\x00:\x00\xe9\x00\r\x00\n\x00\x3d\xd8\x00\xde",
		"\xfe\xff\x00a\x00:\x00\xe9\x00\r\x00\n\xd8\x3d\xde\x00",
	} {
		if decoded := Decode([]byte(stored)); string(decoded) != text {
			t.Errorf("%q reads as %q", stored, decoded)
		}
	}
}

func TestJSONC(t *testing.T) {
	for text, want := range map[string]string{
		"\xef\xbb\xbf{\r\n/* c */ \"n\": 1,\r\n} // end": "",
		"// nothing yet":                "",
		"":                              "",
		"{\n\"n\": 1\n\"m\": 2}":        "f.json:3:1: not valid JSON",
		"{\n\"key\": sk-unquoted}":      "f.json:2:8: not valid JSON",
		"{\n\n\"n\": \"one\"}":          `f.json:3: the value of "n" has the wrong type`,
		strings.Repeat("[", 10_000_000): "f.json:1: nested more than 200",
	} {
		var value struct {
			N int `json:"n"`
		}
		file, err := ParseJSONC("f.json", []byte(text))
		if err == nil {
			err = file.Unmarshal(&value)
		}
		if (err == nil) != (want == "") || (err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sk-"))) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}
