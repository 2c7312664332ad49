# keep_packages NAME...: installs those that are missing, and removes those that we installed and that are not named.
ours=$RECORDS/packages
(($#)) || [[ -d $ours ]] || exit 0
alone
mkdir -p "$ours"
umask 022
dropped=()
mapfile -t missing < <(missing_debs "$@")
for record in "$ours"/*; do [[ " $* " == *" ${record##*/} "* ]] || dropped+=("${record##*/}"); done

if ((${#missing[@]})); then
  (cd "$ours" && touch -- "${missing[@]}")
  apt_get update
  apt_get install --no-install-recommends --no-remove -- "${missing[@]}"
fi
# Not apt-get remove, which would take along whatever needs them.
if ((${#dropped[@]})); then
  if ! output=$(DEBIAN_FRONTEND=noninteractive dpkg --remove -- "${dropped[@]}" 2>&1 </dev/null); then
    for name in "${dropped[@]}"; do
      [[ -z $(missing_debs "$name") ]] || continue
      [[ $output == *"dependency problems prevent removal of $name:"* ]] || fail "$output"
      # It stays for as long as another package needs it.
      dpkg --set-selections <<<"$name install"
      apt-mark auto "$name" >&2
    done
  fi
  (cd "$ours" && rm -- "${dropped[@]}")
fi
