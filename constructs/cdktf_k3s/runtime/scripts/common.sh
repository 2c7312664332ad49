# Comes before every script, after the variables of layout.py.
set -euo pipefail
shopt -s nullglob
umask 077
export LC_ALL=C PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
TLS=$DATA/server/tls

fail() { printf '%s\n' "$*" >&2; exit 1; }
has() { command -v "$1" >/dev/null; }
field() { printf '%s\0%s\0' "$1" "$2"; }

# A script goes on when its connection drops, and the next run waits for it.
alone() {
  trap '' HUP PIPE
  exec 8>/run/cdktf-k3s.busy
  flock -w 900 8 || fail "an earlier run is still at work on this machine"
}

# api PORT PATH [CURL OPTION...]
api() {
  curl -sS --noproxy '*' --cacert "$TLS/server-ca.crt" --cert "$TLS/client-admin.crt" --key "$TLS/client-admin.key" \
    "${@:3}" "https://127.0.0.1:$1$2"
}

# etcd PATH [CURL OPTION...]: etcd's JSON gateway. Like the kubelet, it is on ::1 alone in an IPv6 cluster.
etcd() {
  curl -sS --noproxy '*' --cacert "$TLS/etcd/server-ca.crt" --cert "$TLS/etcd/client.crt" --key "$TLS/etcd/client.key" \
    "${@:2}" "https://localhost:2382$1"
}

# owned GROUP [FIND ACTION...]
owned() {
  local patterns=OWNED_$1 path present=()
  for path in ${!patterns}; do [[ ! -e $path ]] || present+=("$path"); done
  ((${#present[@]} == 0)) || find "${present[@]}" -type f "${@:2}"
}

digests() { owned "$1" -exec sha256sum --zero {} + | tr '\0' '\n'; }

# Notes that a group's files, as they are now, have taken effect.
record() {
  digests "$1" >"$RECORDS/applied.new"
  mv "$RECORDS/applied.new" "$RECORDS/applied-$1"
}

# put SOURCE DESTINATION MODE: a reader, or a power cut, sees the old file or the new one.
put() {
  # Not install -D: Ubuntu 26.04's replaces a link on the way, such as one to a data disk, with an empty folder.
  [[ -d ${2%/*} ]] || (umask 022 && mkdir -p -- "${2%/*}")
  install -m "$3" -- "$1" "$2.new"
  sync -- "$2.new"
  mv -- "$2.new" "$2"
}

# receive PATH...: takes files from the tar on standard input, and removes the paths.
receive() {
  local draft=$RECORDS/incoming mode path
  rm -rf "$draft"
  mkdir -p "$draft"
  tar -xpf - --no-same-owner -C "$draft"
  # The last entry. Without it, the connection dropped halfway.
  rm "$draft/complete"
  # First, so that no later run finds our files on a machine that is not marked as ours.
  [[ ! -e $draft$IDENTITY ]] || put "$draft$IDENTITY" "$IDENTITY" 600
  while IFS=' ' read -r -d '' mode path; do
    put "$draft/$path" "/$path" "$mode"
  done < <(find "$draft" -type f -printf '%m %P\0')
  rm -rf "$draft"
  rm -f -- "$@"
}

# set_server_token PORT OLD NEW: what `k3s token rotate` sends, without a token among a process's arguments.
set_server_token() {
  local old=${2##*::server:} new=${3##*::server:}
  old=${old//\\/\\\\} new=${new//\\/\\\\}
  printf '{"newToken":"%s"}' "${new//\"/\\\"}" |
    curl -fsS --noproxy '*' --max-time 60 --cacert "$TLS/server-ca.crt" -X PUT --data-binary @- \
      -K <(printf 'user = "server:%s"\n' "${old//\"/\\\"}") "https://127.0.0.1:$1/v1-k3s/token"
}

kubelet_listens() { { : </dev/tcp/127.0.0.1/10248 || : </dev/tcp/::1/10248; } 2>/dev/null; }
kubelet_answers() { kubelet_listens && curl -fs --noproxy '*' --max-time 2 -o /dev/null http://localhost:10248/healthz; }

# A server tells systemd that it is up before it starts its kubelet, which may have none or answer elsewhere.
kubelet_is_up() {
  grep -qsE '^disable-agent: true|healthz' "$CONFIG" "$DATA"/agent/etc/kubelet.conf.d/*-cdktf-k3s.conf || kubelet_answers
}

# An agent tells systemd nothing until its Node is Ready and a cloud's controller manager has seen it. That manager,
# like a pod network of the user's own, is installed only after the nodes.
agent_awaits_addons() {
  { grep -qs 'cloud-provider=external' "$CONFIG" || ! grep -qs '^flannel-iface:' "$CONFIG"; } && kubelet_answers
}

# k3s_is_up UNIT PORT
k3s_is_up() {
  if systemctl is-active -q "$1"; then
    kubelet_is_up && { [[ $1 == "$AGENT_UNIT" ]] || api "$2" /readyz -f --max-time 3 &>/dev/null; }
  else
    [[ $1 == "$AGENT_UNIT" ]] && agent_awaits_addons
  fi
}

# await_k3s UNIT PORT SECONDS [STEADY]: false once the time is up, or when it keeps crashing.
# k3s starts some of its parts last, so it must stay up for STEADY seconds, and for longer once it has crashed.
await_k3s() {
  local deadline=$((SECONDS + $3)) steady=${4-0} crashes=0 now up_since=
  while ((SECONDS < deadline)) || [[ $up_since ]]; do
    now=$(systemctl show --value -p NRestarts "$1")
    ((now == crashes)) || crashes=$now steady=10 up_since=
    ((crashes < 3)) && [[ ! -e $TOMBSTONE ]] || return 1
    if k3s_is_up "$1" "$2"; then
      ((SECONDS - ${up_since:=$SECONDS} < steady)) || return 0
    else
      up_since=
    fi
    pause
  done
  return 1
}

# Asking systemd and the API takes CPU from a k3s that is starting. Its kubelet comes last, and costs nothing to look for.
pause() {
  if kubelet_listens; then
    sleep 0.15
  else
    for _ in {1..10}; do sleep 0.1 && ! kubelet_listens || break; done
  fi
}

# missing_debs NAME...
missing_debs() {
  local name
  for name; do [[ $(dpkg-query -W -f '${db:Status-Status}' -- "$name" 2>/dev/null) == installed ]] || echo "$name"; done
}

# apt_get ARGUMENT...: waits for the locks, which a first boot or an automatic update may hold.
apt_get() {
  local deadline=$((SECONDS + 600)) output
  until output=$(DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get -qq -y -o DPkg::Lock::Timeout=600 \
    -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "$@" 2>&1 </dev/null); do
    [[ $output == *"Could not get lock"* ]] && ((SECONDS < deadline)) || fail "$output"
    sleep 1
  done
}

# Stops k3s, the containers that it leaves running on purpose, and the virtual IP.
stop_everything() {
  local unit generation doomed=()
  for unit in "$KEEPALIVED_UNIT" "$HAPROXY_UNIT" "$SERVER_UNIT" "$AGENT_UNIT"; do
    [[ ! -e $UNITS/$unit ]] || systemctl disable -q --now "$unit"
  done
  # A container's processes descend from its shim.
  generation=$(pgrep -d, -f '^[^ ]*containerd-shim[^ ]* .*-address /run/k3s/containerd/') || true
  while [[ $generation ]]; do
    doomed+=(${generation//,/ })
    generation=$(pgrep -d, -P "$generation") || true
  done
  ((${#doomed[@]} == 0)) || kill -KILL "${doomed[@]}" 2>/dev/null || true
}
