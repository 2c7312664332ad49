# start_k3s UNIT PORT SECONDS PATH_TO_REMOVE... < TAR
# (Re)starts k3s on new files. If it does not come up, it gets its last good files back.
alone
unit=$1 port=$2 seconds=$3
receive "${@:4}"
rm -f "$LEAVING"
record live

# k3s writes a new agent token to cred/passwd but not to the datastore, and then refuses its next start over the
# difference. So the file is rebuilt from the datastore before the start, and saved to it afterwards.
agent_token_changed=
if [[ -e $AGENT_TOKEN && -e $RECORDS/applied-k3s ]] && ! grep -qxF "$(sha256sum "$AGENT_TOKEN")" "$RECORDS/applied-k3s"; then
  agent_token_changed=yes
fi

# start STEADY
start() {
  local release
  release=$(sed -n 's|^ExecStart=\(.*\)/k3s .*|\1|p' "$UNITS/$unit")
  ln -sf "$release/k3s" /usr/local/bin/k3s
  if [[ -e $release/images.tar.zst ]]; then
    mkdir -p "$DATA/agent/images"
    ln -sf "$release/images.tar.zst" "$DATA/agent/images/cdktf-k3s.tar.zst"
  fi
  if has selinuxenabled && selinuxenabled; then
    chcon -t container_runtime_exec_t "$release/k3s"
    # k3s-selinux labels what k3s creates by its parent's label, which rpm-ostree does not let the package set.
    mkdir -p "$DATA"
    chcon -t container_var_lib_t "$DATA"
  fi
  [[ ! $agent_token_changed ]] || rm -f "$DATA/server/cred/passwd"
  [[ ! -e $SYSCTLS ]] || sysctl -q -p "$SYSCTLS"
  systemctl enable -q "$unit"
  systemctl stop "$unit"
  systemctl reset-failed "$unit" 2>/dev/null || true
  systemctl start --no-block "$unit"
  await_k3s "$unit" "$port" "$seconds" "$1" || return 1
  [[ ! $agent_token_changed ]] || set_server_token "$port" "$(<"$TOKEN")" "$(<"$TOKEN")" || fail "k3s refused its tokens"
}

# These two leave the tokens out: the cluster has moved on from the old ones.
save() {
  owned k3s ! -path "$TOKEN" ! -path "$AGENT_TOKEN" -print0 | tar -cPf "$RECORDS/$1.new" --null -T -
  sync "$RECORDS/$1.new"
  mv "$RECORDS/$1.new" "$RECORDS/$1.tar"
}
go_back_to() {
  owned k3s ! -path "$TOKEN" ! -path "$AGENT_TOKEN" -delete
  tar -xPpf "$RECORDS/$1.tar"
}

steady=0
if [[ -e $RECORDS/last-good-config.yaml && $(<"$CONFIG") != "$(<"$RECORDS/last-good-config.yaml")" ]]; then steady=5; fi
since=$(date +%s)
if start $steady; then
  save last-good
  put "$CONFIG" "$RECORDS/last-good-config.yaml" 600
  record k3s
  exit
fi

log=$(journalctl -u "$unit" --since "@$since" -n 40 --no-pager -o cat | cut -c -400)
outcome="k3s did not come up."
if [[ -e $RECORDS/last-good.tar && $(digests k3s | sort) != "$(sort "$RECORDS/applied-k3s")" ]]; then
  save last-good-attempt
  go_back_to last-good
  if start 0; then
    outcome="k3s did not come up with the new settings, and runs on its last good ones again."
  else
    # A newer etcd may have migrated the data already, and then only the new release can go on.
    go_back_to last-good-attempt
    systemctl daemon-reload
    outcome="k3s came up neither with the new settings nor with its last good ones. The new ones are in place."
  fi
  rm "$RECORDS/last-good-attempt.tar"
fi
fail "$outcome Its log:"$'\n'"$log"
