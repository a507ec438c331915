//go:build e2e

package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

const nobody = 65534

// postgres is one throwaway database cluster.
type postgres struct {
	dir, prefix string
	owner       *syscall.Credential
}

// startPostgres starts an empty database for the rest of the run and returns its URL.
func startPostgres() (string, error) {
	dir, err := scratchDir()
	if err != nil {
		return "", err
	}
	atExit(func() { _ = os.RemoveAll(dir) })
	pg := &postgres{dir: dir, prefix: toolPath("postgres")}
	if os.Geteuid() == 0 {
		if err := pg.handToNobody(); err != nil {
			return "", err
		}
	}
	err = quietly(pg.command("initdb", "--pgdata=data", "--username=hindsight", "--auth=trust",
		"--encoding=UTF8", "--no-locale", "--no-sync"))
	if err != nil {
		return "", err
	}
	port, err := freePort()
	if err != nil {
		return "", err
	}
	server, err := startDaemon(pg.command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "",
		"-c", "fsync=off", "-c", "jit=off", "-c", "max_connections=200"), filepath.Join(run.dir, "postgres.log"), "QUIT")
	if err != nil {
		return "", err
	}
	atExit(server.stop)
	return "postgresql://hindsight@127.0.0.1:" + port + "/postgres", server.await(func() bool {
		return pg.command("pg_isready", "-h", "127.0.0.1", "-p", port, "-U", "hindsight", "-d", "postgres").Run() == nil
	})
}

// handToNobody prepares to run as another user, since PostgreSQL refuses root. That
// user may be unable to reach the installed programs, so it gets a copy of its own.
// A plain copy would not do: the programs have their folder written into them.
func (pg *postgres) handToNobody() error {
	installed := pg.prefix
	pg.prefix = filepath.Join(pg.dir, "install")
	pg.owner = &syscall.Credential{Uid: nobody, Gid: nobody}
	clone := exec.Command("micromamba", "create", "--yes", "--quiet", "--offline", "--always-copy",
		"--prefix", pg.prefix, "--clone", installed)
	clone.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + pg.dir, "MAMBA_ROOT_PREFIX=" + toolPath("downloads", "conda")}
	if err := quietly(clone); err != nil {
		return err
	}
	return quietly(exec.Command("chown", "-Rh", "65534:65534", pg.dir))
}

func (pg *postgres) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(pg.prefix, "bin", name), args...)
	cmd.Dir = pg.dir
	cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + pg.dir, "TZ=UTC"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: pg.owner}
	return cmd
}
