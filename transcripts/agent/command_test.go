package agent

import "testing"

func TestOnlyWindowsHasBatchFiles(t *testing.T) {
	for path, want := range map[string]bool{`C:\npm\pi.cmd`: true, `C:\npm\PI.BAT`: true, `C:\bin\claude.exe`: false, `C:\a.cmd\claude.exe`: false} {
		if isBatchFile("windows", path) != want || isBatchFile("darwin", path) {
			t.Errorf("%s: want %v on Windows, and false elsewhere", path, want)
		}
	}
}
