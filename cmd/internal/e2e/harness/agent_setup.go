//go:build e2e

package harness

import (
	"maps"
	"path/filepath"
	"strconv"
	"sync"
)

// modelName is what each agent calls the scripted model.
const modelName = "scripted-1"

func configurePi(d *Driver) {
	maps.Copy(d.box.Env, map[string]string{"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"})
	d.writeJSON("models.json", object{"providers": object{"local": object{
		"baseUrl": d.Model.URL, "api": "openai-completions", "apiKey": "unused", "models": []object{{"id": modelName}},
	}}})
	d.writeJSON("settings.json", object{"defaultProvider": "local", "defaultModel": modelName})
}

func configureCopilot(d *Driver) {
	maps.Copy(d.box.Env, map[string]string{
		"COPILOT_OFFLINE":           "true",
		"COPILOT_AUTO_UPDATE":       "false",
		"COPILOT_MODEL":             modelName,
		"COPILOT_PROVIDER_BASE_URL": d.Model.URL,
		// Copilot unpacks itself into its cache, which is slow, so all sandboxes share one.
		"COPILOT_CACHE_HOME": filepath.Join(run.dir, "copilot-cache"),
	})
	d.writeJSON("config.json", object{"trustedFolders": []string{d.box.Project}})
	unpackCopilot.Do(func() { d.box.Exec(d.Path(), "help").OK() })
}

var unpackCopilot sync.Once

func configureOpenCode(d *Driver) {
	for _, feature := range []string{"AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "FREE_MODELS"} {
		d.box.Env["OPENCODE_DISABLE_"+feature] = "1"
	}
	d.writeJSON("opencode.json", object{
		"$schema": "https://opencode.ai/config.json",
		"share":   "disabled", "model": "local/" + modelName, "small_model": "local/" + modelName,
		"provider": object{"local": object{
			"npm":     "@ai-sdk/openai-compatible",
			"options": object{"baseURL": d.Model.URL, "apiKey": "unused"},
			"models":  object{modelName: object{"name": modelName, "limit": object{"context": 200_000, "output": 8000}}},
		}},
	})
	d.SkipDownloads(d.Folder)
	if d.service {
		port, err := freePort()
		must(d.box.t, err)
		number, _ := strconv.Atoi(port)
		d.writeJSON("service.json", object{"hostname": "127.0.0.1", "port": number})
	}
}

// SkipDownloads makes a settings folder look as if OpenCode 1 had already fetched its
// plugin package into it.
func (d *Driver) SkipDownloads(folder string) {
	needs := object{"dependencies": object{"@opencode-ai/plugin": "*"}}
	d.box.Write(filepath.Join(folder, "node_modules", ".keep"), "")
	d.box.Write(filepath.Join(folder, "package.json"), encode(needs))
	d.box.Write(filepath.Join(folder, "package-lock.json"), encode(object{"packages": object{"": needs}}))
}

func (d *Driver) writeJSON(name string, value object) {
	d.box.t.Helper()
	d.box.Write(filepath.Join(d.Folder, name), encode(value))
}

// startService starts OpenCode 2's background server. The agent would do so itself,
// but then nothing would stop it after a crash of the tests.
func (d *Driver) startService() {
	d.box.t.Helper()
	if !d.service || d.server != nil {
		return
	}
	var err error
	d.server, err = startDaemon(d.box.Command(d.Path(), "serve", "--service"), filepath.Join(d.box.Env["TMPDIR"], "service.log"), "KILL")
	must(d.box.t, err)
	d.box.t.Cleanup(d.server.stop)
	must(d.box.t, d.server.await(func() bool { return d.box.Read(".local/state/opencode/service.json") != "" }))
}
