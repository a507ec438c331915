#!/bin/sh
# Installs the programs that the end-to-end tests drive, at pinned releases, into
# $HMEM_TOOLS (default: .cache in the checkout). Parts already there are kept.
# It needs micromamba.
set -eu

postgres='postgresql=18.6 pgvector=0.8.1'
python='python=3.12 uv=0.12'
node='nodejs=24.16'
terminal='tmux=3.6a ripgrep=15.2'
hindsight='hindsight-api-slim==1.2.0 hindsight-copilot-cli==0.1.1'
pi='@earendil-works/pi-coding-agent@1.10.0'
copilot='@github/copilot@1.0.102'
claude='@anthropic-ai/claude-code@2.1.358'
opencode1='opencode-ai@1.19.5'
opencode2='@opencode/cli@2.2.5'
codex='@openai/codex@0.177.3'
gemini='@google/gemini-cli@0.72.0'
typescript='typescript@7.1.2 @types/node@24.19.3'

here=$(cd "$(dirname "$0")" && pwd)
tools=${HMEM_TOOLS:-$here/../../../.cache}
mkdir -p "$tools"
tools=$(cd "$tools" && pwd)

# part NAME INSTALLER PACKAGE... fills $tools/NAME unless it holds these very packages.
# The stamp is written last, so an interrupted install starts again.
part() {
	dir=$tools/$1 installer=$2
	shift 2
	[ "$(cat "$dir/.installed" 2>/dev/null)" = "$*" ] && return
	echo "installing $*" >&2
	for attempt in 1 2 3; do
		rm -rf "$dir"
		if "$installer" "$dir" "$@" >"$dir.log" 2>&1; then
			echo "$*" >"$dir/.installed"
			return
		fi
		sleep "$attempt"
	done
	cat "$dir.log" >&2
	echo "install.sh: could not install $*" >&2
	exit 1
}

from_conda() {
	prefix=$1
	shift
	if ! command -v micromamba >/dev/null; then
		echo "micromamba is not on PATH; see https://mamba.readthedocs.io for how to install it"
		return 1
	fi
	MAMBA_ROOT_PREFIX=$tools/downloads/conda \
		micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

from_pypi() {
	prefix=$1
	shift
	export UV_CACHE_DIR="$tools/downloads/uv" UV_HTTP_TIMEOUT=180
	"$tools/python/bin/uv" venv --quiet --python "$tools/python/bin/python" "$prefix" &&
		"$tools/python/bin/uv" pip install --quiet --python "$prefix/bin/python" \
			--constraint "$here/constraints.txt" "$@"
}

from_npm() {
	prefix=$1
	shift
	mkdir -p "$prefix" && echo '{"private": true}' >"$prefix/package.json" &&
		PATH=$tools/node/bin:$PATH npm install --prefix "$prefix" --cache "$tools/downloads/npm" \
			--no-audit --no-fund --save-exact "$@"
}

# conda-forge has no Chromium, so this is the one program that comes from the system.
# Only root, as in a CI container, gets it installed; anyone else is told.
need_chromium() {
	command -v "${CHROMIUM:-chromium}" >/dev/null && return
	if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
		echo "install.sh: the browser test will fail: install chromium, or set CHROMIUM to a Chrome or Chromium" >&2
		return
	fi
	echo "installing the system package chromium" >&2
	{
		apt-get -o Acquire::Retries=3 update || true
		DEBIAN_FRONTEND=noninteractive apt-get -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300 \
			install --yes --no-install-recommends chromium
	} >"$tools/chromium.log" 2>&1 || {
		cat "$tools/chromium.log" >&2
		exit 1
	}
}

# The package lists are split into words on purpose.
# shellcheck disable=SC2086
install_group() {
	case $1 in
	hindsight)
		part postgres from_conda $postgres
		part python from_conda $python
		part hindsight from_pypi $hindsight
		;;
	typescript)
		part node from_conda $node
		part typescript from_npm $typescript
		part pi from_npm $pi
		;;
	agents)
		install_group typescript
		part terminal from_conda $terminal
		part copilot from_npm $copilot
		part claude from_npm $claude
		part opencode1 from_npm $opencode1
		part opencode2 from_npm $opencode2
		part codex from_npm $codex
		part gemini from_npm $gemini
		;;
	all)
		install_group hindsight
		install_group agents
		need_chromium
		;;
	*)
		echo "usage: install.sh [hindsight|agents|typescript|all]" >&2
		exit 2
		;;
	esac
}

install_group "${1:-all}"
