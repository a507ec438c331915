// Package browser tests the page that `audit --html` writes, in a real Chromium.
// The tests need the e2e build tag, and `chromium` on PATH or in $CHROMIUM.
package browser
