# restore BINARY SNAPSHOT: makes this blank server the only member of the snapshot's cluster.
alone
trap 'rm -f "$2"' EXIT
log=$(K3S_TOKEN=$(<"$TOKEN") "$1" server --cluster-reset --cluster-reset-restore-path="$2" --etcd-s3=false 2>&1 8>&-) ||
  fail "$(tail -n 20 <<<"$log" | cut -c -400)"
