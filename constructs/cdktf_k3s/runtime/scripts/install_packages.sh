# install_packages NAME...: those that are missing.
alone
umask 022
missing=()
if has apt-get; then
  mapfile -t missing < <(missing_debs "$@")
  if ((${#missing[@]})); then
    apt_get update
    apt_get install --no-install-recommends -- "${missing[@]}"
  fi
elif has rpm-ostree; then
  for name; do rpm -q --quiet -- "$name" || missing+=("$name"); done
  ((${#missing[@]} == 0)) || rpm-ostree install --idempotent --apply-live --assumeyes -- "${missing[@]}"
else
  fail "only Ubuntu, Debian and Fedora CoreOS are supported; install $* yourself"
fi
