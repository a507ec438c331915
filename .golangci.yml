version: "2"
run:
  build-tags: [e2e]
  timeout: 20m
linters:
  default: none
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errcheck
    - errorlint
    - forbidigo
    - gocognit
    - govet
    - ineffassign
    - revive
    - rowserrcheck
    - staticcheck
    - unconvert
    - unused
  settings:
    errcheck:
      exclude-functions:
        # A failed write to the terminal shows when the output is flushed.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^manifest\.(Open|Manifest)\b', msg: cli never queries the manifest}
    gocognit:
      min-complexity: 30
    depguard:
      rules:
        cli:
          files: ["**/cmd/internal/cli/*.go", "!$test"]
          deny:
            - {pkg: database/sql, desc: queries belong in manifest}
            - {pkg: net/http, desc: cli reaches servers through app}
            - {pkg: hmem-import/internal, desc: cli reaches files and servers through app}
            - {pkg: hmem-import/cmd/internal/consent, desc: app decides on the model}
            - {pkg: hmem-import/curate/llm, desc: app decides on the model}
            - {pkg: hmem-import/importer/memini, desc: cli reaches servers through app}
        app:
          files: ["**/cmd/internal/app/**"]
          deny:
            - {pkg: hmem-import/cmd/internal/cli, desc: app returns reports and cli prints them}
            - {pkg: hmem-import/cmd/internal/review, desc: app knows no terminal}
            - {pkg: github.com/alecthomas/kong, desc: app takes plain options}
            - {pkg: golang.org/x/term, desc: app knows no terminal}
            - {pkg: github.com/schollz/progressbar, desc: app knows no terminal}
            - {pkg: database/sql, desc: queries belong in manifest}
        below-app:
          files: ["**/cmd/internal/config/**", "**/cmd/internal/consent/**", "**/cmd/internal/hooks/**", "**/cmd/internal/review/**"]
          deny:
            - {pkg: hmem-import/cmd/internal/app, desc: no import points up}
            - {pkg: hmem-import/cmd/internal/cli, desc: no import points up}
        libraries:
          files: ["$all", "!**/cmd/**"]
          deny:
            - {pkg: hmem-import/cmd, desc: only cmd wires packages together}
        transcripts:
          files: ["**/transcripts/**"]
          deny:
            - {pkg: hmem-import/importer, desc: transcripts is the lowest layer}
            - {pkg: hmem-import/curate, desc: transcripts is the lowest layer}
            - {pkg: hmem-import/inbox, desc: transcripts is the lowest layer}
            - {pkg: hmem-import/manifest, desc: transcripts is the lowest layer}
        agents:
          files: ["$all", "!$test", "!**/app/agents.go", "!**/importer/bank/**", "!**/testkit/**", "!**/cmd/internal/tools/**"]
          list-mode: lax
          deny:
            - {pkg: hmem-import/transcripts/, desc: only app/agents.go and the memory plugins import an agent}
          allow:
            - hmem-import/transcripts/agent
            - hmem-import/transcripts/internal
            - hmem-import/transcripts/project
            - hmem-import/transcripts/redact
            - hmem-import/transcripts/scrub
            - hmem-import/transcripts/shared
            - hmem-import/transcripts/textfile
        hooks:
          files: ["**/cmd/internal/hooks/**", "**/curate/llm/**"]
          deny:
            - {pkg: hmem-import/curate$, desc: hooks and llm know nothing of candidates}
            - {pkg: hmem-import/curate/distill, desc: hooks and llm know nothing of candidates}
        stores:
          files: ["**/manifest/**", "**/inbox/**", "**/decisions/**"]
          deny:
            - {pkg: hmem-import/importer, desc: a store does not know who uses it}
            - {pkg: hmem-import/curate, desc: a store does not know who uses it}
        importer:
          files: ["**/importer/**"]
          deny:
            - {pkg: hmem-import/curate, desc: importer and curate meet only in app}
        curate:
          files: ["**/curate/**"]
          deny:
            - {pkg: hmem-import/importer, desc: importer and curate meet only in app}
  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: cmd/internal/cli/
      # Clean-up after reading, or after a failure that is already reported.
      - linters: [errcheck]
        source: '^\s*(defer .*(Close|Remove|RemoveAll|Rollback)\(.*\)|[\w.]+\.Close\(\))$'
      # The linter does not know this option of our JSON library.
      - linters: [staticcheck]
        text: 'SA5008:.*embed'
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
