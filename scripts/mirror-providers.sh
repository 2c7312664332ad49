#!/usr/bin/env bash
# Lays out conda-forge's providers as a mirror for Terraform and OpenTofu, so that tests need no registry.
set -euo pipefail

mirror=$PWD/.tools/plugins
cd .tools/conda/plugins/registry.terraform.io
for provider in */*/*/*/terraform-provider-*; do
  for registry in registry.terraform.io registry.opentofu.org; do
    mkdir -p "$mirror/$registry/$(dirname "$provider")"
    [ "$provider" -ef "$mirror/$registry/$provider" ] || ln -f "$provider" "$mirror/$registry/$provider"
  done
done
printf 'provider_installation {\n  filesystem_mirror { path = "%s" }\n}\n' "$mirror" >"$mirror/../terraformrc"
