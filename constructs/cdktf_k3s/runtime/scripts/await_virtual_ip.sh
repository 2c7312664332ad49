# await_virtual_ip HOST_AND_PORT
deadline=$((SECONDS + 30))
until answer=$(curl -fsS --noproxy '*' --max-time 2 --cacert "$TLS/server-ca.crt" --cert "$TLS/client-admin.crt" \
  --key "$TLS/client-admin.key" "https://$1/readyz" 2>&1); do
  ((SECONDS < deadline)) || fail "$1 does not answer ($answer). The address must be free, and on the servers' network."
  sleep 0.2
done
