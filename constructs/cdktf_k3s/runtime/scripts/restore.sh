# restore BINARY SNAPSHOT: makes this blank server the only member of the snapshot's cluster.
alone
trap 'rm -f "$2"' EXIT
# k3s also exits with 0 when one of its parts fails, so its word is needed too.
log=$(K3S_TOKEN=$(<"$TOKEN") "$1" server --cluster-reset --cluster-reset-restore-path="$2" --etcd-s3=false 2>&1 8>&-) &&
  [[ $log == *"membership has been reset"* ]] ||
  fail "$(tail -n 20 <<<"$log" | cut -c -400)"
# The snapshot's agent token may not be the one in our files. With this, start_k3s takes it for changed.
: >"$RECORDS/applied-k3s"
