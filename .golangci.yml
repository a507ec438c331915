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
    gocognit:
      min-complexity: 30
    depguard:
      rules:
        libraries:
          files: ["$all", "!**/cmd/**"]
          deny:
            - {pkg: hmem-import/cmd, desc: only the command line wires packages together}
        transcripts:
          files: ["**/transcripts/**"]
          deny:
            - {pkg: hmem-import/importer, desc: transcripts is the lowest layer}
            - {pkg: hmem-import/curate, desc: transcripts is the lowest layer}
            - {pkg: hmem-import/inbox, desc: transcripts is the lowest layer}
            - {pkg: hmem-import/manifest$, desc: transcripts is the lowest layer}
        parent-of-readers:
          files: ["**/transcripts/*.go", "!$test"]
          deny:
            - {pkg: hmem-import/transcripts/pi, desc: a parent never imports its readers}
            - {pkg: hmem-import/transcripts/copilot, desc: a parent never imports its readers}
            - {pkg: hmem-import/transcripts/opencode, desc: a parent never imports its readers}
        stores:
          files: ["**/manifest/**", "**/inbox/**"]
          deny:
            - {pkg: hmem-import/importer, desc: a store does not know who uses it}
            - {pkg: hmem-import/curate, desc: a store does not know who uses it}
        importer:
          files: ["**/importer/**"]
          deny:
            - {pkg: hmem-import/curate, desc: importer and curate meet only in cli}
        curate:
          files: ["**/curate/**"]
          deny:
            - {pkg: hmem-import/importer, desc: importer and curate meet only in cli}
  exclusions:
    rules:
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
