#!/usr/bin/env bash
# Runs all tests; arguments go to pytest. The lab spends much of its time waiting, so the integration tests run beside it.
set -uo pipefail
pytest=.venv/bin/pytest

$pytest -m "not lab" --ignore tests/integration "$@" || exit

log=$(mktemp)
trap 'rm -f "$log"' EXIT
nice -n 19 $pytest -m "not lab" tests/integration -p no:cacheprovider "$@" >"$log" 2>&1 &
$pytest -m lab "$@"
status=$?
wait $! || status=$?
cat "$log"
exit $status
