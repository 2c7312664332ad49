# shellcheck shell=bash
# Runs once inside the image: turns plain Debian into a lab host.

cat >/etc/cloud/cloud.cfg.d/99_lab.cfg <<'END'
datasource_list: [NoCloud]
datasource: {NoCloud: {fs_label: null}}
network: {config: disabled}
growpart: {mode: "off"}
resize_rootfs: false
locale: false
ssh_genkeytypes: [ed25519]
ssh_deletekeys: false
disable_root: false
apt: {preserve_sources_list: true}
END

: >/etc/resolv.conf
: >/etc/machine-id
rm -f /var/lib/dbus/machine-id /etc/hostname /etc/ssh/ssh_host_*
echo 'HostKey /etc/ssh/ssh_host_ed25519_key' >/etc/ssh/sshd_config.d/lab.conf
mkdir -p /opt/tools /opt/lab /var/log/journal

useradd --create-home --shell /bin/bash --password '*' core
echo 'core ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/core
echo 'Defaults !fqdn' >/etc/sudoers.d/no-dns

systemctl --root=/ --quiet disable containerd nginx
# These would reach for the shared kernel, or for hardware that a host lacks.
for unit in systemd-{sysctl,binfmt,modules-load,pstore,remount-fs,random-seed}.service \
  proc-sys-fs-binfmt_misc.{mount,automount} systemd-journald-audit.socket sys-kernel-{debug,tracing,config}.mount \
  sys-fs-fuse-connections.mount dev-hugepages.mount {console-getty,getty-static,getty@tty1}.service \
  {networking,ifupdown-pre,e2scrub_reap}.service {apt-daily,apt-daily-upgrade,fstrim,e2scrub_all,dpkg-db-backup}.timer; do
  ln -sf /dev/null "/etc/systemd/system/$unit"
done

rm -rf /srv/apt/partial /srv/apt/lock /etc/apt/sources.list.d/*
echo 'deb [trusted=yes] file:/srv/apt ./' >/etc/apt/sources.list
cat >/usr/local/sbin/lab-index-packages <<'END'
#!/bin/sh -e
cd /srv/apt
apt-ftparchive packages . >Packages
apt-ftparchive release . >/tmp/Release
mv /tmp/Release Release
END
chmod +x /usr/local/sbin/lab-index-packages
/usr/local/sbin/lab-index-packages
