package safefile

// syncDirectory does nothing: Windows cannot sync a directory.
func syncDirectory(string) error { return nil }
