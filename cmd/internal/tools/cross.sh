#!/bin/sh
# Usage: cross.sh ZIG OUTPUT_DIR GOOS/GOARCH...
# Builds and links the whole program, SQLite included, for other systems, and vets
# every package and test for them. The programs are a check and no release: they are never
# run, and their SQLite is not optimized.
set -eu
zig=$1 out=$2
shift 2
mkdir -p "$out/stubs"
export ZIG_GLOBAL_CACHE_DIR="$out/zig-cache" ZIG_LOCAL_CACHE_DIR="$out/zig-cache"
export CGO_ENABLED=1 CGO_CFLAGS='-O0 -fno-sanitize=undefined'

# Go's standard library calls three of Apple's libraries that zig does not carry. To link needs
# only the names, which Go's source lists, so no Apple SDK is used. Any other name fails the link.
stub() {
  library=$1 file=$out/stubs/$2
  names=$(grep -rh "^//go:cgo_import_dynamic .* \"$library\"" "$goroot/src/crypto/x509" "$goroot/src/internal/syscall/unix" |
    awk '{ printf "%s_%s", (NR > 1 ? ", " : ""), $3 }')
  mkdir -p "$(dirname "$file")"
  cat >"$file" <<END
--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64-macos ]
install-name: '$library'
exports:
  - targets: [ x86_64-macos, arm64-macos ]
    symbols: [ $names ]
...
END
}
goroot=$(go env GOROOT)
stub /usr/lib/libresolv.9.dylib libresolv.tbd
for name in CoreFoundation Security; do
  stub "/System/Library/Frameworks/$name.framework/Versions/A/$name" "$name.framework/$name.tbd"
done

for system; do
  # Go itself needs macOS 12.
  case $system in
    darwin/arm64) target=aarch64-macos.12.0 suffix= ;;
    darwin/amd64) target=x86_64-macos.12.0 suffix= ;;
    windows/amd64) target=x86_64-windows-gnu suffix=.exe ;;
    *) echo "cross.sh knows no target for $system" >&2; exit 2 ;;
  esac
  export GOOS="${system%/*}" GOARCH="${system#*/}" CC="'$zig' cc -target $target"
  program=$out/hmem-import_${GOOS}_$GOARCH$suffix
  rm -f "$program"
  # -w leaves out the debugging data, for which Go would call Apple's dsymutil.
  go build -o "$program" -ldflags "-w ${GO_LDFLAGS-} \"-extldflags='-L$out/stubs' '-F$out/stubs'\"" ./cmd/hmem-import
  echo "$system: linked $program"
  if [ "$GOOS" != "${vetted-}" ]; then
    go vet ./...
    vetted=$GOOS
    echo "$system: vetted all packages and tests"
  fi
done
