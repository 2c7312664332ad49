# install_selinux_policy RPM: rpm-ostree cannot change a layered policy in a running system, so the first one stays.
alone
rpm -q --quiet k3s-selinux || rpm-ostree install --apply-live --assumeyes "$1"
# --apply-live puts the policy's files in place, but leaves the kernel with the old one.
if selinuxenabled; then load_policy; fi
