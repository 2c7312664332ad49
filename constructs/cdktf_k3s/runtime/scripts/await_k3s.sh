# await_k3s UNIT PORT SECONDS: after a boot.
await_k3s "$@" || fail "k3s did not come up. Its log:"$'\n'"$(journalctl -u "$1" -n 40 --no-pager -o cat | cut -c -400)"
