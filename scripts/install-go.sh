#!/usr/bin/env bash
# Provides .tools/go/bin/go: the machine's Go, or conda-forge's if that one is missing or too old.
set -euo pipefail

minor=$(go env GOVERSION 2>/dev/null | sed -nE 's/^go1\.([0-9]+).*/\1/p' || true)
if [ "${minor:-0}" -ge 26 ]; then
  mkdir -p .tools/go/bin
  ln -sf "$(command -v go)" .tools/go/bin/go
else
  rm -rf .tools/go
  scripts/conda-install.sh .tools/go scripts/conda/go.txt
fi
