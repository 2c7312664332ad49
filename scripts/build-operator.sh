#!/usr/bin/env bash
# Builds Tailscale's operator unless it is up to date, or waits for a build that is under way.
set -euo pipefail
cd "$(dirname "$0")/.."

exec flock .tools/operator.lock make --no-print-directory --silent --file scripts/tools.mk operator
