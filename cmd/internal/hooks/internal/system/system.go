// Package system holds what the hook does differently on each operating system.
package system
