# swap_root_keys: makes standard input root's authorized_keys, and prints what that held before.
keys=~/.ssh/authorized_keys
draft=$(mktemp)
trap 'rm -f "$draft"' EXIT
cat >"$draft"
[[ -s $draft && -z $(tail -c 1 "$draft") ]] || fail "the connection dropped before all keys had arrived"
cat "$keys"
cmp -s "$draft" "$keys" || put "$draft" "$keys" 600
