package decisions

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func record(subject string, turn, edit int, state State, text string) *Record {
	r := &Record{Kind: KindCandidate, Subject: Hash(subject), Candidate: "c-123456", Wording: Wording{Found: text}}
	r.Turn, r.Edit, r.State = turn, edit, state
	r.Seal()
	return r
}

func lineOf(r *Record) string { return string(r.encode()) + "\n" }

func folderOf(t *testing.T, files ...string) (dir string, folder *Folder) {
	t.Helper()
	dir = t.TempDir()
	for i, content := range files {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir, reread(t, dir)
}

func reread(t *testing.T, dir string) *Folder {
	t.Helper()
	folder, err := Read(dir)
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

func winners(records []*Record) map[string]string {
	ids := map[string]string{}
	for subject, r := range Latest(records) {
		ids[subject] = r.ID + r.Wording.Found
	}
	return ids
}

func TestWhichRecordCounts(t *testing.T) {
	for name, pair := range map[string][2]*Record{
		"a rejection over any rewordings":   {record("s", 1, 0, Rejected, ""), record("s", 0, 9, Open, "")},
		"a promotion over a rejection":      {record("s", 1, 0, Promoted, ""), record("s", 1, 3, Rejected, "")},
		"taking a rejection back":           {record("s", 2, 0, Open, ""), record("s", 1, 3, Rejected, "")},
		"promoting again over a mere undo":  {record("s", 3, 0, Promoted, ""), record("s", 2, 0, Undone, "")},
		"a rewording over the one it knows": {record("s", 0, 2, Open, ""), record("s", 0, 1, Open, "")},
	} {
		if pair[0].Compare(pair[1].Version) <= 0 || pair[1].Compare(pair[0].Version) >= 0 {
			t.Errorf("%s does not win", name)
		}
	}
}

func TestNoOrderOrCopyChangesTheOutcome(t *testing.T) {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		var records []*Record
		for i := range 24 {
			text := fmt.Sprint(`Café "`, i, `" {"hmem":1} `)
			records = append(records, record(fmt.Sprint(random.IntN(4)), random.IntN(3), random.IntN(2), precedence[random.IntN(4)], text))
		}
		want := winners(records)
		random.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
		files := make([]string, 4)
		for _, r := range records {
			other := lineOf(records[random.IntN(len(records))])
			before := []string{"", other, other[:random.IntN(len(other)-1)], "<<<<<<< HEAD\n", "=======\n\n", "\x00\x00", "{\"hmem\":2}\n"}
			files[random.IntN(len(files))] += before[random.IntN(len(before))] + lineOf(r)
		}
		files[0] = "\uFEFF" + strings.ReplaceAll(files[0], "\n", "\r\n")
		files[1], _ = utf16.String(strings.ToValidUTF8(files[1], ""))
		files[2] = strings.TrimSuffix(files[2], "\n")
		_, folder := folderOf(t, append(files, files[3][:len(files[3])/2])...)
		if got := winners(folder.Records()); !maps.Equal(got, want) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

func TestAppendStartsALineOfItsOwn(t *testing.T) {
	first, second := record("a", 1, 0, Rejected, "é"), record("b", 1, 0, Rejected, "")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(lineOf(first))
	for _, old := range []string{lineOf(first) + `{"hmem":1,"ki`, wide} {
		dir, _ := folderOf(t, old)
		if err := Append(filepath.Join(dir, "0"), []*Record{second}, 0o600); err != nil {
			t.Fatal(err)
		}
		if got := winners(reread(t, dir).Records()); !maps.Equal(got, winners([]*Record{first, second})) {
			t.Errorf("after %q: %v", old, got)
		}
	}
}

func TestEraseKeepsAllElse(t *testing.T) {
	secret, other := record("a", 1, 0, Rejected, "private"), record("b", 1, 0, Rejected, "public")
	extended := strings.Replace(lineOf(secret), `,"wording"`, `,"mood":[1],"wording"`, 1)
	later := strings.Replace(lineOf(secret), `"hmem":1`, `"hmem":2`, 1)
	kept := "# notes\r\n\n" + strings.Replace(lineOf(other), `"hmem":1`, `"hmem":2`, 1) + lineOf(other)
	dir, folder := folderOf(t, kept+extended+later+strings.TrimSuffix(lineOf(secret), "\"}}\n"))
	if unread := folder.Unread(); len(unread) != 0 {
		t.Errorf("unread: %v", unread)
	}
	_, err := folder.Erase(Erasure{
		Wordings: map[*Record]Wording{folder.Records()[1]: {}},
		Torn:     func(head, _ string) bool { return strings.Contains(head, secret.Subject) },
	})
	data, _ := os.ReadFile(filepath.Join(dir, "0"))
	if text := string(data); err != nil || !strings.HasPrefix(text, kept) || strings.Contains(text, "private") || !strings.Contains(text, `"mood":[1]`) ||
		strings.Count(text, secret.ID) != 3 {
		t.Errorf("%v:\n%s", err, text)
	}
}

func TestOnlyALineThatMayHoldALostDecisionIsUnread(t *testing.T) {
	a, b := lineOf(record("a", 1, 0, Rejected, "one")), lineOf(record("b", 1, 0, Rejected, "two"))
	for name, c := range map[string]struct {
		text string
		want []Unread
	}{
		"still being copied": {a + b[:len(b)-9], nil},
		"put back":           {b[:len(b)-9] + "\n" + b[:20] + "\n" + b, nil},
		"conflict markers":   {"<<<<<<< ours\n" + a + "=======\n" + b + ">>>>>>> theirs\n", nil},
		"cut":                {"# notes\n\n" + b[:len(b)-9] + "\n" + a, []Unread{{Line: 3}}},
		"without its start":  {a + b[12:], []Unread{{Line: 2}}},
		"a wrong last value": {a + strings.Replace(strings.TrimSpace(b), "rejected", "rejekted", 1), []Unread{{Line: 2}}},
		"a later release":    {strings.Replace(a, `"hmem":1`, `"hmem":2`, 1), []Unread{{Line: 1, Later: true}}},
	} {
		dir, folder := folderOf(t, c.text)
		for i := range c.want {
			c.want[i].Path = filepath.Join(dir, "0")
		}
		if got := folder.Unread(); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestWhatIsNotRead(t *testing.T) {
	sound := lineOf(record("a", 1, 0, Rejected, ""))
	dir, _ := folderOf(t, strings.Replace(sound, `"turn":1`, `"turn":-1`, 1), strings.Replace(sound, "c-123456", "c-1 -->", 1),
		lineOf(record("a", 1, 0, Rejected, strings.Repeat("x", longestLine))), "")
	elsewhere, _ := folderOf(t, sound)
	if err := os.Truncate(filepath.Join(dir, "3"), largestFolder+1); err != nil {
		t.Fatal(err)
	}
	link := filepath.Join(dir, "link")
	if err := os.Symlink(filepath.Join(elsewhere, "0"), link); err != nil {
		t.Fatal(err)
	}
	if folder := reread(t, dir); len(folder.Records()) > 0 || len(folder.Unread()) != 3 || len(folder.Skipped) != 1 {
		t.Errorf("records %v, unread %v, skipped %v", folder.Records(), folder.Unread(), folder.Skipped)
	}
	if err := Append(link, slices.Collect(maps.Values(Latest(reread(t, elsewhere).Records()))), 0o600); err == nil {
		t.Error("a link was written through")
	}
}
