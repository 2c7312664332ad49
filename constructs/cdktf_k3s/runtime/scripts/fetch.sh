# fetch DESTINATION URL SUMS_URL: downloads a file that its release's list of checksums vouches for.
# fetch DESTINATION URL "" SUMS < FILE: takes both from the operator instead.
alone
destination=$1 url=$2 sums_url=$3 draft=$1.new
get() {
  curl -fsSL --retry 3 --connect-timeout 20 --speed-limit 1000 --speed-time 60 "${@:2}" -- "$1" ||
    fail "cannot download $1. Check k3s_version and release_url, or set air_gap."
}
mkdir -p "$RECORDS"
(umask 022 && mkdir -p "${destination%/*}")
trap 'rm -f "$draft"' EXIT
if [[ $sums_url ]]; then
  sums=$(get "$sums_url")
  get "$url" -o "$draft"
else
  sums=$4
  cat >"$draft"
fi
expected=$(while read -r sum name; do [[ ${name##*[/*]} != "${url##*/}" ]] || echo "$sum"; done <<<"$sums")
actual=$(sha256sum <"$draft")
[[ ${actual%% *} == "$expected" ]] ||
  fail "the checksum of $url is ${actual%% *}, but its release lists ${expected:-none}. Check release_url."
chmod 755 "$draft"
sync "$draft"
mv "$draft" "$destination"
