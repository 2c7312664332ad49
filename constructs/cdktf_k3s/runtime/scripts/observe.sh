# observe PORT PATIENCE NODE_IP: everything that we decide on, as NUL-separated names and values. Changes nothing.
# With PATIENCE seconds, first waits for a first boot, for NODE_IP and for an earlier run.
port=$1 patience=$2 node_ip=$3
if ((patience)); then
  if [[ ! -e $IDENTITY && -d /run/cloud-init ]] && has cloud-init; then
    deadline=$((SECONDS + 600))
    until [[ -e /run/cloud-init/result.json ]] || ! systemctl is-enabled -q cloud-init.target ||
      [[ $(systemctl is-system-running) =~ ^(running|degraded)$ ]]; do
      ((SECONDS < deadline)) || fail "cloud-init is still running after 10 minutes; see /var/log/cloud-init-output.log"
      sleep 0.25
    done
  fi
  deadline=$((SECONDS + patience))
  while [[ $node_ip && -z $(ip -o address show to "$node_ip") ]] && ((SECONDS < deadline)); do sleep 0.25; done
  [[ ! -e /run/cdktf-k3s.busy ]] || flock -w 900 /run/cdktf-k3s.busy true
fi

contents() { [[ ! -f $2 ]] || field "$1" "$(<"$2")"; }
exists() { [[ ! -e $2 ]] || field "$1" yes; }

# ask NAME COMMAND...: in the background, so that the time limits of a server that hangs do not add up.
declare -A asked=()
ask() {
  exec {answer}< <("${@:2}" 2>/dev/null)
  asked[$1]=$answer
}

if [[ -d $DATA/server/db/etcd/member/wal ]]; then
  field has_etcd_data yes
  ask etcd_health etcd /health --max-time 3
  ask etcd_status etcd /v3/maintenance/status --max-time 2 -d '{}'
  # The keys from /bootstrap/ up to /bootstrap0.
  ask bootstrap_keys etcd /v3/kv/range --max-time 2 \
    -d '{"key":"L2Jvb3RzdHJhcC8=","range_end":"L2Jvb3RzdHJhcDA=","keys_only":true,"serializable":true}'
  ask readiness api "$port" /readyz --max-time 3
fi

read -r _ _ dialled _ <<<"$SSH_CONNECTION"
field dialled "$dialled"
field architecture "$HOSTTYPE"
field interfaces "$(ip -o address show)"
field programs "$(for name in curl openssl podman haproxy keepalived apt-get rpm-ostree; do ! has $name || echo $name; done)"
field units "$(systemctl show -p Id -p ActiveState "$SERVER_UNIT" "$AGENT_UNIT" "$HAPROXY_UNIT" "$KEEPALIVED_UNIT")"
field releases "$(for path in "$RELEASES"/*/*; do echo "$path"; done)"
field unit_file "$(for path in "$UNITS"/{"$SERVER_UNIT","$AGENT_UNIT"}; do [[ ! -f $path ]] || echo "$(<"$path")"; done)"
field certificates "$(for path in "$TLS"/{client-admin,serving-kube-apiserver}.crt "$DATA"/agent/client-kubelet.crt; do
  [[ ! -f $path ]] || echo "$(<"$path")"
done)"
for group in k3s live haproxy keepalived; do
  field "files_$group" "$(digests $group)"
  contents "applied_$group" "$RECORDS/applied-$group"
done
contents boot_id /proc/sys/kernel/random/boot_id
contents identity "$IDENTITY"
contents registration "$REGISTRATION"
contents last_good_config "$RECORDS/last-good-config.yaml"
contents system_upgrade_trigger "$SYSTEM_UPGRADE_TRIGGER"
contents stamp "$STAMP"
contents ca "$DATA/agent/server-ca.crt"
contents ca "$TLS/server-ca.crt"
contents member_name "$DATA/server/db/etcd/name"
contents token "$TOKEN"
contents agent_token "$AGENT_TOKEN"
contents token_in_force "$DATA/server/token"
exists leaving "$LEAVING"
if [[ -e $UNITS/$AGENT_UNIT ]] && agent_awaits_addons; then field kubelet_up yes; fi
for name in "${!asked[@]}"; do field "$name" "$(cat <&"${asked[$name]}")"; done
