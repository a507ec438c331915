#!/bin/sh
# Runs the main job on sample history in a temporary home, with no server.
set -eu
binary=$1
samples=$(cd "$(dirname "$0")/../../../testdata/demo" && pwd)
home=$(cd "$(mktemp -d)" && pwd -P)
trap 'rm -rf "$home"' EXIT

project=$home/src/shop
sessions=$home/.pi/agent/sessions/shop
mkdir -p "$project/.git" "$sessions"
echo 'ref: refs/heads/main' >"$project/.git/HEAD"
printf '# Shop\n\n- Run `make test` before every commit.\n' >"$project/AGENTS.md"
for sample in "$samples"/*.jsonl; do
  sed "s|/home/dev/src/shop|$project|" "$sample" >"$sessions/$(basename "$sample")"
done

# An empty environment keeps the user's own histories, settings and keys out of it.
run() { env -i HOME="$home" PATH="$PATH" TERM="${TERM:-dumb}" NO_COLOR="${NO_COLOR:-}" "$binary" -C "$project" "$@" </dev/null; }
step() {
  printf '\n== %s\n$ hmem-import' "$1"
  shift
  printf ' %s' "$@"
  printf '\n\n'
  run "$@"
}

step 'Preview an import into Hindsight. Nothing is sent.' project-sessions --dry-run
step 'Find what you keep saying. No model is used.' distill
best=$(run inbox list --json --limit 1 | sed -n 's/.*"id": "\(c-[^"]*\)".*/\1/p' | head -n 1)
step 'Approve the first candidate, as a tick in any editor would.' inbox approve "$best" --to agents-md
step 'Write what was approved.' promote --yes
printf '\n$ cat AGENTS.md\n\n'
cat "$project/AGENTS.md"
grep -q pnpm "$project/AGENTS.md"

cat <<'END'

== That was sample history in a temporary folder, now deleted. To run it on your own:

  make install
  cd ~/your/project
  hmem-import distill     # read this project's history into the inbox
  hmem-import review      # approve, reword or reject
  hmem-import promote     # write what you approved
  hmem-import project-sessions --dry-run    # preview an import into Hindsight
END
