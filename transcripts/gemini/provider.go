package gemini

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"hmem-import/transcripts/agent"
)

const addressVariable = "GOOGLE_GEMINI_BASE_URL"

// The ways of signing in, as security.auth.selectedType names them.
const (
	authKey     = "gemini-api-key"
	authGateway = "gateway"
	authVertex  = "vertex-ai"
	authLogin   = "oauth-personal"
	authCompute = "compute-default-credentials"
)

// providers gives, for each way of signing in, who is called unless a variable names another address.
var providers = map[string]struct{ name, addressVariable string }{
	authKey:     {"Google", addressVariable},
	authGateway: {"Google", addressVariable},
	authVertex:  {"Google Vertex AI", "GOOGLE_VERTEX_BASE_URL"},
	authLogin:   {"Google", "CODE_ASSIST_ENDPOINT"},
	authCompute: {"Google", "CODE_ASSIST_ENDPOINT"},
}

// route is how Gemini CLI would reach a model.
type route struct {
	auth, model string
	// address is whole, with any secret in it, and empty for the provider's own.
	address string
	// foreign says that the user's keys were not set for this address.
	foreign bool
}

func (r route) provider() agent.Provider {
	if r.address != "" {
		return agent.ServerAt(r.address, r.model)
	}
	return agent.Provider{Name: providers[r.auth].name, Model: r.model}
}

func findRoute(options agent.ModelOptions) (route, error) {
	merged, err := readSettings("")
	if err != nil {
		return route{}, err
	}
	env := readEnvironment()
	r := route{
		auth:  cmp.Or(merged.Security.Auth.SelectedType, env.auth()),
		model: cmp.Or(options.Model, env.get("GEMINI_MODEL"), merged.Model.Name),
	}
	provider, known := providers[r.auth]
	r.address = env.get(provider.addressVariable)
	switch {
	case options.BaseURL != "" && strings.TrimRight(options.BaseURL, "/") != strings.TrimRight(r.address, "/"):
		r.auth, r.address, r.foreign = authKey, options.BaseURL, true
	case r.auth == "":
		return r, errors.New("nobody has signed in to Gemini CLI: run `gemini` once, or set GEMINI_API_KEY")
	case !known:
		return r, fmt.Errorf("security.auth.selectedType in %s is %q, whose provider is not known: choose another extractor", filepath.Join(home(), settingsFile), r.auth)
	}
	if r.address != "" && agent.WithoutSecrets(r.address) == "" {
		return r, fmt.Errorf("%s is not a URL: correct or remove it", cmp.Or(provider.addressVariable, "distill.base_url"))
	}
	return r, nil
}

// environment is ours, over the user's .env file.
type environment struct{ file []byte }

func readEnvironment() environment {
	for _, dir := range []string{home(), userHome()} {
		if data, err := os.ReadFile(filepath.Join(dir, ".env")); err == nil {
			return environment{data}
		}
	}
	return environment{}
}

// get need not match Gemini CLI's parser in every case: each address is passed on as it was read here.
func (e environment) get(variable string) string {
	if value, isSet := os.LookupEnv(variable); isSet || variable == "" {
		return value
	}
	assignment := regexp.MustCompile(`(?m)^\s*(?:export\s+)?` + variable + `(?:[ \t]*=|: )[ \t]*["'` + "`" + `]?([^\s"'#` + "`" + `]*)`)
	var value string
	for _, match := range assignment.FindAllSubmatch(e.file, -1) {
		value = string(match[1])
	}
	return value
}

// auth is the way of signing in when no setting names one.
func (e environment) auth() string {
	switch {
	case e.get("GOOGLE_GENAI_USE_GCA") == "true":
		return authLogin
	case e.get("GOOGLE_GENAI_USE_VERTEXAI") == "true":
		return authVertex
	case e.get("GEMINI_API_KEY") != "":
		return authKey
	case e.get(addressVariable) != "":
		return authGateway
	case e.get("CLOUD_SHELL") == "true", e.get("GEMINI_CLI_USE_COMPUTE_ADC") == "true":
		return authCompute
	}
	return ""
}
