// Command bench measures hmem-import against ccusage and a bare scan for line
// breaks, on generated histories or on copies of real ones.
//
// It builds the product, runs everything in a scratch home, and prints ratios
// taken in one run, which carry over between machines better than times do.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"text/tabwriter"

	"hmem-import/importer/hindsight/hindsighttest"
	"hmem-import/transcripts"
	"hmem-import/transcripts/claude"
	"hmem-import/transcripts/codex"
)

const ccusageVersion = "20.0.24"

// bench is one run's settings and programs.
type bench struct {
	megabytes, rounds int
	seed              uint64
	dir               string
	product, ccusage  string
	table             *tabwriter.Writer
	originals         map[transcripts.Agent]*originals
	missed            int
	// unasked is the server that dry runs name.
	unasked *hindsighttest.Server
}

var works = map[string]func(*bench) error{
	"pi": againstPeers(transcripts.Pi), "claude": againstPeers(claude.Name), "codex": againstPeers(codex.Name),
	"rerun": (*bench).rerun, "distill": (*bench).distill,
	"unchanged": (*bench).nothingNew, "promote": (*bench).promote, "hook": (*bench).hook, "model": (*bench).slowModel,
}

func main() {
	var err error
	if helper, ok := helpers[os.Getenv(helperVariable)]; ok {
		err = helper(os.Args[1:])
	} else {
		err = run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	b := &bench{table: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0), unasked: hindsighttest.New()}
	defer b.unasked.Close()
	flag.IntVar(&b.megabytes, "mb", 100, "size of the history, which has ten sessions a megabyte")
	flag.IntVar(&b.rounds, "rounds", 5, "runs of each program, of which the median counts")
	flag.Uint64Var(&b.seed, "seed", 1, "seed of the generated histories")
	flag.StringVar(&b.dir, "keep", "", "`folder` in which to keep the histories, and to find them next time")
	flag.StringVar(&b.ccusage, "ccusage", "", "ccusage's native `program` (default: install "+ccusageVersion+" from npm)")
	only := flag.String("only", "pi,claude,codex,rerun,distill,unchanged,promote,hook,model", "what to measure")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: bench [flags] [folders of Pi, Claude Code or Codex sessions to copy, in place of generated ones]")
		flag.PrintDefaults()
	}
	flag.Parse()
	var err error
	if b.originals, err = findOriginals(flag.Args()); err != nil {
		return err
	}
	if b.megabytes < 1 || b.rounds < 1 {
		return errors.New("-mb and -rounds must be at least 1")
	}
	var chosen []func(*bench) error
	for name := range strings.SplitSeq(*only, ",") {
		work, ok := works[name]
		if !ok {
			return fmt.Errorf("-only: %q is not among %s", name, flag.Lookup("only").DefValue)
		}
		chosen = append(chosen, work)
	}

	scratch, err := os.MkdirTemp("", "hmem-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if b.dir, err = filepath.Abs(cmp.Or(b.dir, scratch)); err != nil {
		return err
	}
	b.product = filepath.Join(scratch, "hmem-import")
	if err := prepare("go", "build", "-o", b.product, "hmem-import/cmd/hmem-import"); err != nil {
		return err
	}
	fmt.Fprintf(b.table, "Work (median of %d, %d cores)\tMeasured\tTarget\t\n", b.rounds, runtime.NumCPU())
	for _, work := range chosen {
		if err = work(b); err != nil {
			break
		}
	}
	if err == nil && b.missed > 0 {
		err = fmt.Errorf("targets missed: %d; on a busy machine, trust only CPU time and memory", b.missed)
	}
	return errors.Join(err, b.table.Flush())
}

// findCcusage returns the native program, so that Node's start-up is not counted against it.
func (b *bench) findCcusage() (string, error) {
	if b.ccusage != "" {
		return filepath.Abs(b.ccusage)
	}
	prefix, err := filepath.Abs(filepath.Join(cmp.Or(os.Getenv("HMEM_TOOLS"), ".cache"), "ccusage-"+ccusageVersion))
	if err != nil {
		return "", err
	}
	pattern := filepath.Join(prefix, "node_modules", "@ccusage", "*", "bin", "ccusage")
	if found, _ := filepath.Glob(pattern); len(found) == 0 {
		if err := prepare("npm", "install", "--silent", "--ignore-scripts", "--prefix", prefix, "ccusage@"+ccusageVersion); err != nil {
			return "", fmt.Errorf("%w: install Node.js, or name the program with -ccusage", err)
		}
	}
	found, _ := filepath.Glob(pattern)
	if len(found) == 0 {
		return "", fmt.Errorf("npm left nothing at %s: name the program with -ccusage", pattern)
	}
	return found[0], os.Chmod(found[0], 0o755)
}

func prepare(program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", cmd, err)
	}
	return nil
}
