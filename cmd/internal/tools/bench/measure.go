package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
)

// helperVariable makes this program act as one of its helpers.
const helperVariable = "HMEM_BENCH_HELPER"

var helpers = map[string]func(args []string) error{"time": timeProgram, "scan": scanLines}

// cost is what one run of a program took.
type cost struct {
	CPU, Wall float64 // seconds
	PeakMB    float64
	Output    []byte
}

// job is a program to run in a history's home.
type job struct {
	history *history
	args    []string
	env     []string
}

// compare runs the jobs in turn, so that a busy spell hits all alike, and returns
// the median of each. A first round, not counted, fills the file cache.
func (b *bench) compare(jobs ...job) ([]cost, error) {
	samples := make([][]cost, len(jobs))
	for range b.rounds + 1 {
		for i, j := range jobs {
			sample, err := j.run()
			if err != nil {
				return nil, err
			}
			if samples[i] = append(samples[i], sample); len(samples[i]) > 1 {
				samples[i][len(samples[i])-2].Output = nil
			}
		}
	}
	medians := make([]cost, len(jobs))
	for i, runs := range samples {
		runs = runs[1:]
		medians[i] = cost{
			CPU:    median(runs, func(c cost) float64 { return c.CPU }),
			Wall:   median(runs, func(c cost) float64 { return c.Wall }),
			PeakMB: median(runs, func(c cost) float64 { return c.PeakMB }),
			Output: runs[len(runs)-1].Output,
		}
	}
	return medians, nil
}

func median(runs []cost, figure func(cost) float64) float64 {
	sorted := slices.SortedFunc(slices.Values(runs), func(a, b cost) int { return cmp.Compare(figure(a), figure(b)) })
	return figure(sorted[len(sorted)/2])
}

// run starts the job from a helper, because Linux counts the memory of the
// process that started a program as that program's own.
func (j job) run() (cost, error) {
	self, err := os.Executable()
	if err != nil {
		return cost{}, err
	}
	cmd := exec.Command(self, j.args...)
	cmd.Dir = j.history.project()
	cmd.Env = append([]string{helperVariable + "=time", "HOME=" + j.history.home, "PATH=" + os.Getenv("PATH")}, j.env...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	report, err := cmd.Output()
	if err != nil {
		return cost{}, fmt.Errorf("%q: %w\n%s", j.args, err, stderr.Bytes())
	}
	var c cost
	err = json.Unmarshal(report, &c)
	return c, err
}

// timeProgram runs a program and prints its cost. The program, if it is this one, scans.
func timeProgram(args []string) error {
	output, err := os.CreateTemp("", "hmem-bench-")
	if err != nil {
		return err
	}
	defer os.Remove(output.Name())
	defer output.Close()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), helperVariable+"=scan"), output, os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	state := cmd.ProcessState
	c := cost{Wall: time.Since(start).Seconds(), CPU: (state.UserTime() + state.SystemTime()).Seconds(), PeakMB: peakMegabytes(state)}
	if c.Output, err = os.ReadFile(output.Name()); err != nil {
		return err
	}
	return json.MarshalWrite(os.Stdout, c)
}

// scanLines is the least that any reader must do: it counts the lines below a folder.
func scanLines(args []string) error {
	lines, buffer := 0, make([]byte, 128<<10)
	err := filepath.WalkDir(args[0], func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		for {
			n, err := file.Read(buffer)
			if lines += bytes.Count(buffer[:n], []byte{'\n'}); err == io.EOF {
				return nil
			} else if err != nil {
				return err
			}
		}
	})
	fmt.Println(lines)
	return err
}
