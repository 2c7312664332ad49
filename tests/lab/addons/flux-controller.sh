#!/bin/sh
# A stand-in for Flux's controllers: it opens the ports that its flags name, and syncs nothing.
trap 'exit 0' TERM
health=:9440 metrics=:8080 storage=:9090 events=:9090 role=other
for flag; do
  case $flag in
  --health-addr=*) health=${flag#*=} ;;
  --metrics-addr=*) metrics=${flag#*=} ;;
  --storage-addr=*) storage=${flag#*=} ;;
  --storage-path=*) role=source ;;
  --receiverAddr=*) role=notification receiver=${flag#*=} ;;
  --events-addr=*) events=${flag#*=} ;;
  esac
done
mkdir -p /tmp/www && cd /tmp/www || exit
hostname | tee healthz readyz >index.html
serve() { httpd -f -p "${1#:}" & }
serve "$health"
serve "$metrics"
[ $role = notification ] && serve "$events" && serve "$receiver"

if [ ! -x /usr/bin/curl ]; then
  [ $role = source ] && serve "$storage"
  wait
  exit
fi

# With curl in the image it also uses the API. The source controller serves only while the Lease names its host.
account=/var/run/secrets/kubernetes.io/serviceaccount
lease=apis/coordination.k8s.io/v1/namespaces/flux-system/leases/stand-in-leader
ask() {
  /usr/bin/curl -fsS -m 2 --cacert $account/ca.crt -H "Authorization: Bearer $(cat $account/token)" \
    "https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT/$1"
}
until ask api >/dev/null; do sleep 1; done
echo "the API answers at $KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT"
while [ $role = source ]; do
  case $(ask $lease 2>/dev/null | tr -d ' ') in
  *"\"holderIdentity\":\"$(hostname)\""*) [ -n "$server" ] || { serve "$storage"; server=$!; } ;;
  *holderIdentity*) [ -z "$server" ] || { kill "$server"; server=; } ;;
  esac
  sleep 1
done
wait
