# shellcheck shell=bash
# publish-package.sh NAME VERSION, inside a host.
package=$(mktemp -d)
chmod 755 "$package"
mkdir -p "$package/DEBIAN" "$package/usr/share/$1"
echo "$2" >"$package/usr/share/$1/version"
cat >"$package/DEBIAN/control" <<END
Package: $1
Version: $2
Architecture: all
Maintainer: lab
Description: made by a test
END
dpkg-deb --build "$package" /srv/apt
lab-index-packages
