# start_balancer PATH_TO_REMOVE... < TAR: brings HAProxy and Keepalived to their files, reloading where that is enough.
alone
receive "$@"

# k3s answers /readyz only to a client that it knows. This one has no rights beyond that.
if ! openssl verify -CAfile "$TLS/client-ca.crt" -attime $(($(date +%s) + 365 * 86400)) -partial_chain "$HAPROXY_CERTIFICATE" &>/dev/null; then
  key=$(openssl ecparam -name prime256v1 -genkey -noout)
  certificate=$(openssl req -new -key <(echo "$key") -subj /CN=cdktf-k3s:readiness |
    openssl x509 -req -CA "$TLS/client-ca.crt" -CAkey "$TLS/client-ca.key" -set_serial "$(date +%s%N)" -days 3650 \
      -extfile <(echo extendedKeyUsage=clientAuth) 2>/dev/null)
  printf '%s\n' "$certificate" "$key" >"$HAPROXY_CERTIFICATE"
  rm -f "$RECORDS/applied-haproxy"
fi

systemctl enable -q "$HAPROXY_UNIT" "$KEEPALIVED_UNIT"
action=start
bring_up() {
  local group=$1 unit=$2 applied=$RECORDS/applied-$1
  if [[ $action == restart ]]; then
    action=start # Keepalived has just followed HAProxy, and hangs if it is stopped while it starts
  elif ! grep -qxFs "$(sha256sum "$UNITS/$unit")" "$applied"; then
    action=restart
  elif [[ $(digests "$group") != "$(<"$applied")" ]]; then
    action=reload-or-restart
  else
    action=start
  fi
  systemctl $action "$unit" || fail "$(journalctl -u "$unit" -n 20 --no-pager -o cat)"
  record "$group"
}
bring_up haproxy "$HAPROXY_UNIT"
bring_up keepalived "$KEEPALIVED_UNIT"
