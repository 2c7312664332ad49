#!/usr/bin/env bash
# Usage: build-go-module.sh MODULE@VERSION OUTPUT [COMPILER-FLAG...]
# Builds in a scratch module, because `go install` refuses modules with replace directives, such as etcd's.
set -euo pipefail

go=$PWD/.tools/go/bin/go
output=$PWD/$2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# The compiler is quicker when it collects less garbage and writes no debug information.
export CGO_ENABLED=0 GOWORK=off GOGC=400
flags=(-mod=mod -gcflags="all=-dwarf=false ${*:3}" -ldflags='-s -w')
if ! { "$go" mod init scratch && "$go" get "$1" && "$go" build "${flags[@]}" -o program "${1%@*}"; } >log 2>&1; then
  tail -n 20 log >&2
  exit 1
fi
mkdir -p "$(dirname "$output")"
mv program "$output"
