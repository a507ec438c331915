#!/bin/sh
# Type-checks the plugins in each agent's assets/, Pi's against the types of the pinned Pi.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
tools=${HMEM_TOOLS:-$here/../../../.cache}
sh "$here/../e2e/install.sh" typescript
tools=$(cd "$tools" && pwd)

# The compiler looks for packages beside the sources, so both meet in a scratch folder.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$here"/assets/*.ts "$here"/../../../transcripts/*/assets/*.ts "$here/assets/tsconfig.json" "$work"
mkdir "$work/node_modules"
ln -s "$tools/typescript/node_modules/@types" "$tools/pi/node_modules/@earendil-works" "$work/node_modules"
cd "$work"
PATH=$tools/node/bin:$PATH "$tools/typescript/node_modules/.bin/tsc"
