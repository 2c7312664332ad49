#!/usr/bin/env bash
# Creates .venv with the machine's Python, or with conda-forge's if that one is too old or cannot make one.
set -euo pipefail

python=python3
if ! python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
  scripts/conda-install.sh .tools/python scripts/conda/python.txt
  python=.tools/python/bin/python3
fi
"$python" -m venv .venv
