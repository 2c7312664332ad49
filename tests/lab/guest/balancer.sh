# shellcheck shell=bash
# Runs once inside the image: spares most hosts the wait for these two packages.

apt-get -qq update
apt-get -qq install --no-install-recommends haproxy keepalived >/dev/null
systemctl --root=/ --quiet disable haproxy keepalived
