# snapshot PORT NAME KEEP: saves one, keeps the newest KEEP of that name, and prints its path.
server=https://127.0.0.1:$1
k3s etcd-snapshot save --etcd-server "$server" --name "$2" >&2
k3s etcd-snapshot prune --etcd-server "$server" --name "$2" --snapshot-retention "$3" >&2
find "$DATA/server/db/snapshots" -maxdepth 1 -name "$2-*" -printf '%T@ %p\n' | sort -n | sed -n '$s/^[^ ]* //p'
