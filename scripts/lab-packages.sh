#!/usr/bin/env bash
# Prints the Debian packages that the lab needs and this machine lacks.
set -euo pipefail

PATH=$PATH:/usr/sbin:/sbin
missing=()
for pair in git:git ip:iproute2 mmdebstrap:mmdebstrap nft:nftables ps:procps ssh-keygen:openssh-client; do
  command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
[ -e /usr/share/keyrings/debian-archive-keyring.gpg ] || missing+=(debian-archive-keyring)
echo "${missing[*]}"
