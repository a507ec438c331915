# Pinned programs for lint and end-to-end tests go here.
export HMEM_TOOLS ?= $(CURDIR)/.cache
GOLANGCI_VERSION := 2.12.2
GOLANGCI_LINT ?= $(HMEM_TOOLS)/golangci-lint-$(GOLANGCI_VERSION)/bin/golangci-lint
ZIG_VERSION := 0.15.2
ZIG ?= $(HMEM_TOOLS)/zig-$(ZIG_VERSION)/bin/zig
PREFIX ?= $(HOME)/.local

VERSION ?= $(shell git describe --tags --dirty 2>/dev/null || echo 0.1.0)
COMMIT := $(shell git describe --always --dirty --abbrev=12 --exclude='*' 2>/dev/null)
LDFLAGS := -X hmem-import/cmd/internal/cli.version=$(VERSION) -X hmem-import/cmd/internal/cli.commit=$(COMMIT)

# $(call need,VARIABLE,package,version) installs a pinned program unless the variable names one.
need = command -v '$($(1))' >/dev/null || { \
	command -v micromamba >/dev/null || { echo 'Install micromamba, or name your own $(2): make $@ $(1)=/path/to/$(2)' >&2; exit 1; }; \
	micromamba create -y -q -p '$(HMEM_TOOLS)/$(2)-$(3)' --override-channels -c conda-forge $(2)=$(3); }

.PHONY: build install dist demo test race lint cross test-install e2e eval bench soak

build:
	go build -ldflags '$(LDFLAGS)' -o bin/hmem-import ./cmd/hmem-import

install: build
	mkdir -p '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/hmem-import '$(DESTDIR)$(PREFIX)/bin/hmem-import'
	@case ":$$PATH:" in *':$(PREFIX)/bin:'*) ;; *) echo 'Add $(PREFIX)/bin to your PATH.' ;; esac

# cgo builds for this system only, so run it on each system that you ship for.
RELEASE = hmem-import_$(VERSION)_$(shell go env GOOS)_$(shell go env GOARCH)
dist:
	rm -rf dist
	mkdir -p 'dist/$(RELEASE)/completions'
	go build -trimpath -ldflags '-s -w $(LDFLAGS)' -o 'dist/$(RELEASE)/' ./cmd/hmem-import
	cp -R README.md CHANGELOG.md docs 'dist/$(RELEASE)/'
	cp cmd/internal/cli/completions/* 'dist/$(RELEASE)/completions/'
	chmod -R u=rwX,go=rX dist
	COPYFILE_DISABLE=1 tar -C dist -czf 'dist/$(RELEASE).tar.gz' '$(RELEASE)'
	rm -rf 'dist/$(RELEASE)'
	cd dist && { sha256sum *.tar.gz 2>/dev/null || shasum -a 256 *.tar.gz; } >SHA256SUMS

demo: build
	@sh cmd/internal/tools/demo.sh '$(CURDIR)/bin/hmem-import'

# Optimizing would take longer than the tests do, and their databases need not outlive a power cut.
# The flags go through the environment so that a test which builds the program compiles nothing twice.
# `make race` tests the code with the usual flags, and `make lint` runs vet.
test:
	GOFLAGS="$$(go env -json=false GOFLAGS) '-gcflags=all=-l -dwarf=false' -gcflags=std=" CGO_CFLAGS='-Og -DSQLITE_NO_SYNC' \
		go test -vet=off -timeout 30m ./...

race:
	go test -race -vet=off -timeout 30m ./...

# The linter's cache holds paths, so one shared with another checkout gives false findings.
lint:
	@$(call need,GOLANGCI_LINT,golangci-lint,$(GOLANGCI_VERSION))
	go vet -tags e2e ./...
	GOLANGCI_LINT_CACHE='$(CURDIR)/.cache/lint' '$(GOLANGCI_LINT)' run --allow-serial-runners ./...
	bash cmd/internal/hooks/typecheck.sh

SYSTEMS ?= darwin/arm64 darwin/amd64 windows/amd64
cross:
	@$(call need,ZIG,zig,$(ZIG_VERSION))
	@GO_LDFLAGS='$(LDFLAGS)' sh cmd/internal/tools/cross.sh '$(ZIG)' '$(CURDIR)/.cache/cross' $(SYSTEMS)

test-install:
	go test -tags e2e -count=1 -timeout 30m ./cmd/internal/installed

e2e:
	bash cmd/internal/e2e/install.sh all
	go test -tags e2e -count=1 -timeout 45m ./cmd/internal/e2e/...

# make eval FILES='DIR/*.messages.jsonl' ARGS='--extractor openai'
FILES ?= $(wildcard testdata/eval/*.messages.jsonl)
eval:
	go run ./cmd/internal/tools/eval $(ARGS) $(FILES)

bench:
	go run ./cmd/internal/tools/bench $(ARGS)

# make soak ROUNDS=5 SEED=17 repeats the rounds of one pair of machines.
ROUNDS ?= 2000
SEED ?= 1
soak: build
	go test ./cmd/internal/faults -run '^TestSoak$$' -count=1 -timeout 0 -parallel 8 -v \
		-args -program '$(CURDIR)/bin/hmem-import' -rounds $(ROUNDS) -seed $(SEED)
