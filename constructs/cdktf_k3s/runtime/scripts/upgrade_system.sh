# upgrade_system: takes effect at the next boot at the latest.
alone
umask 022
if has rpm-ostree; then
  rpm-ostree upgrade --bypass-driver
else
  apt_get update
  apt_get dist-upgrade
fi
