# snapshot PORT NAME KEEP: saves one, keeps the newest KEEP of that name, and prints its path.
# Flags are spelt as in config.yaml: k3s adds that file's to them, and refuses two spellings of one flag.
flags=(--etcd-server "https://127.0.0.1:$1" --name "$2")
# k3s saves nothing while S3 turns it away, which must not block the deploy that brings new keys.
if ! k3s etcd-snapshot save "${flags[@]}" >&2; then
  flags+=(--etcd-s3=false)
  k3s etcd-snapshot save "${flags[@]}" >&2
  if grep -qx 'etcd-s3: true' "$CONFIG"; then field not_uploaded yes; fi
fi
k3s etcd-snapshot prune "${flags[@]}" --etcd-snapshot-retention "$3" >&2
field path "$(find "$DATA/server/db/snapshots" -maxdepth 1 -name "$2-*" -printf '%T@ %p\n' | sort -n | sed -n '$s/^[^ ]* //p')"
