//go:build !cgo

package manifest

// Without cgo the SQLite driver compiles, and then fails on first use.
const _ int = "hmem-import needs cgo for SQLite: install a C compiler and set CGO_ENABLED=1"
