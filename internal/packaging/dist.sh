#!/usr/bin/env bash
# Builds an archive for each platform, and their checksums. Run it through make dist.
set -euo pipefail

[ $# -ge 3 ] || { echo "usage: $0 DIRECTORY VERSION OS/ARCH..." >&2; exit 2; }
[[ $2 =~ ^[A-Za-z0-9._+-]+$ ]] || { echo "VERSION goes into file names, so it cannot be '$2'" >&2; exit 2; }
mkdir -p "$1"
out=$(cd "$1" && pwd)
version=$2
shift 2
cd "$(dirname "$0")/../.."

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
# The directory holds one run, so that SHA256SUMS covers every archive in it.
rm -f "$out"/keepup_*.tar.gz "$out"/keepup_*.zip "$out/SHA256SUMS"

# The licences of what is linked in ask to travel with the binary.
copy_licences() {
  go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/keepup | sort -u |
    while read -r module dir; do
      mkdir -p "$1/$module"
      find "$dir" -maxdepth 1 -type f \( -iname 'licen[sc]e*' -o -iname 'notice*' -o -iname 'copying*' \) \
        -exec install -m 644 {} "$1/$module" \;
    done
  # Some systems' packages of Go keep its licence elsewhere.
  if [ -f "$(go env GOROOT)/LICENSE" ]; then
    mkdir "$1/go"
    install -m 644 "$(go env GOROOT)/LICENSE" "$1/go"
  fi
}

for platform in "$@"; do
  export CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/}
  name=keepup_${version}_${GOOS}_$GOARCH
  echo "$name"
  mkdir "$stage/$name"
  # The linker drops the debug information, so the compiler need not make it.
  go build -trimpath -gcflags=all=-dwarf=false -o "$stage/$name/" \
    -ldflags "-s -w -X github.com/keepup-kafka/keepup/internal/cli.release=$version" ./cmd/keepup
  cp -R LICENSE README.md docs deploy "$stage/$name"
  copy_licences "$stage/$name/licenses"
  if [ "$GOOS" = windows ]; then
    (cd "$stage" && zip -qrX "$out/$name.zip" "$name")
  else
    # Unpacked by root, the files would otherwise belong to whoever has the builder's user id.
    tar -C "$stage" --owner=0 --group=0 --numeric-owner -czf "$out/$name.tar.gz" "$name"
  fi
done

cd "$out"
sum=(sha256sum)
command -v sha256sum >/dev/null || sum=(shasum -a 256)
shopt -s nullglob
"${sum[@]}" keepup_*.tar.gz keepup_*.zip >SHA256SUMS
