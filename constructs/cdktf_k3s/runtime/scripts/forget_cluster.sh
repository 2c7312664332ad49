# forget_cluster [keep-datastore [STAMP]]: makes the machine blank. Volumes, snapshots and images stay.
alone
stop_everything
mkdir -p "$RECORDS"
printf %s "${2-}" >"$STAMP"
if [[ ${1-} != keep-datastore ]]; then
  rm -rf "$RECORDS/retired-tokens"
elif [[ -e $DATA/server/token ]]; then
  aside=$RECORDS/set-aside/$(date +%s)
  mkdir -p "$aside"
  for path in "$DATA"/server/{token,tls,db/etcd}; do [[ ! -e $path ]] || mv "$path" "$aside"; done
fi
rm -rf "$DATA"/server/db/{etcd,etcd-old-*,reset-flag} "$DATA"/server/{cred,tls,token,node-token,agent-token,manifests}
rm -f "$DATA"/agent/*.{crt,key,kubeconfig} "$DATA"/agent/etc/*.json /etc/rancher/k3s/k3s.yaml /etc/rancher/node/password
for group in k3s haproxy keepalived; do owned $group -delete; done
rm -f "$HAPROXY_CERTIFICATE" "$RECORDS"/{applied-*,last-good*} "$LEAVING" "$SYSTEM_UPGRADE_TRIGGER"
systemctl daemon-reload
# Last, since it holds the mark that says that the machine is ours to clear.
owned live -delete
