#!/usr/bin/env bash
# Runs all tests; arguments go to pytest. The lab spends much of its time waiting, so the integration tests run beside it.
set -uo pipefail
pytest=.venv/bin/pytest

# pytest's status when its arguments select nothing. That is a fault only if it holds for all three parts.
none=5
status=$none
note() { (($1 == none || (status != 0 && status != none))) || status=$1; }

log=$(mktemp)
trap 'rm -f "$log"; wait' EXIT

# The operator's tests come late. They wait for this build, and repeat it to show why if it failed.
nice -n 19 scripts/build-operator.sh >/dev/null 2>&1 &

$pytest -m "not lab" --ignore tests/integration "$@"
note $?
((status == 0 || status == none)) || exit $status

nice -n 19 $pytest -m "not lab" tests/integration -p no:cacheprovider "$@" >"$log" 2>&1 &
$pytest -m lab "$@"
note $?
wait $!
note $?
cat "$log"
exit $status
