# forget_cluster [keep-datastore]: makes the machine blank. Volumes, snapshots and images stay.
alone
stop_everything
if [[ ${1-} == keep-datastore && -d $DATA/server/db/etcd ]]; then
  aside=$RECORDS/set-aside/$(date +%s)
  mkdir -p "$aside"
  cp -a "$DATA"/server/{tls,token} "$aside" || true
  mv "$DATA/server/db/etcd" "$aside"
fi
rm -rf "$DATA"/server/db/{etcd,etcd-old-*,reset-flag} "$DATA"/server/{cred,tls,token,node-token,agent-token,manifests}
rm -f "$DATA"/agent/*.{crt,key,kubeconfig} "$DATA"/agent/etc/*.json /etc/rancher/k3s/k3s.yaml /etc/rancher/node/password
for group in k3s haproxy keepalived; do owned $group -delete; done
rm -f "$HAPROXY_CERTIFICATE" "$RECORDS"/{applied-*,last-good*} "$LEAVING" "$STAMP" "$SYSTEM_UPGRADE_TRIGGER"
systemctl daemon-reload
# Last, since it holds the mark that says that the machine is ours to clear.
owned live -delete
