// Package process holds what differs between systems in stopping a worker.
package process
