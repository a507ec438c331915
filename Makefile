# Pinned programs for lint and end-to-end tests go here, never system-wide.
export HMEM_TOOLS ?= $(CURDIR)/.cache
GOLANGCI_VERSION := 2.12.2
GOLANGCI_LINT ?= $(HMEM_TOOLS)/golangci-lint-$(GOLANGCI_VERSION)/bin/golangci-lint
PREFIX ?= $(HOME)/.local

VERSION ?= $(shell git describe --tags --dirty 2>/dev/null || echo 0.1.0)
COMMIT := $(shell git rev-parse --short=12 HEAD 2>/dev/null)
LDFLAGS := -X hmem-import/cmd/internal/cli.version=$(VERSION) -X hmem-import/cmd/internal/cli.commit=$(COMMIT)

.PHONY: build install demo test lint e2e eval bench

build:
	go build -ldflags '$(LDFLAGS)' -o bin/hmem-import ./cmd/hmem-import

install: build
	mkdir -p '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/hmem-import '$(DESTDIR)$(PREFIX)/bin/hmem-import'
	@case ":$$PATH:" in *':$(PREFIX)/bin:'*) ;; *) echo 'Add $(PREFIX)/bin to your PATH.' ;; esac

demo: build
	@sh cmd/internal/tools/demo.sh '$(CURDIR)/bin/hmem-import'

test:
	go test -race -timeout 30m ./...

lint: $(GOLANGCI_LINT)
	go vet -tags e2e ./...
	'$(GOLANGCI_LINT)' run --allow-serial-runners ./...
	bash cmd/internal/hooks/typecheck.sh

$(GOLANGCI_LINT):
	@command -v micromamba >/dev/null || { echo 'Install micromamba, or name your own linter: make lint GOLANGCI_LINT=/path/to/golangci-lint' >&2; exit 1; }
	micromamba create -y -q -p '$(HMEM_TOOLS)/golangci-lint-$(GOLANGCI_VERSION)' -c conda-forge golangci-lint=$(GOLANGCI_VERSION)

e2e:
	bash cmd/internal/e2e/install.sh all
	go test -tags e2e -count=1 -timeout 45m ./cmd/internal/e2e/...

# make eval FILES='a.jsonl b.jsonl' ARGS='--extractor openai'
FILES ?= $(wildcard testdata/eval/*.jsonl)
eval:
	go run ./cmd/internal/tools/eval $(ARGS) $(FILES)

bench:
	go run ./cmd/internal/tools/bench $(ARGS)
