#!/usr/bin/env bash
# Usage: conda-install.sh PREFIX LIST...   Adds the listed conda-forge packages to PREFIX.
set -euo pipefail

if ! command -v micromamba >/dev/null; then
  echo "Missing prerequisite: micromamba, which installs Node, Terraform and kubectl into .tools/." >&2
  echo "Put it on your PATH (with Homebrew: brew install micromamba), then run this again." >&2
  exit 1
fi

prefix=$PWD/$1
shift
action=create
[ ! -d "$prefix/conda-meta" ] || action=install
# shellcheck disable=SC2046  # one package a word
micromamba "$action" --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge $(cat "$@")
