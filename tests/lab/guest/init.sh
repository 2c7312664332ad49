#!/bin/bash
# init.sh HOSTNAME DISK LAYERS TOOLS LAB_BIN INIT...
# Process 1 of a host's new namespaces; every mount here is private to them.
set -eu
[ $$ = 1 ]
name=$1 disk=$2 layers=$3 tools=$4 lab_bin=$5
shift 5

cd "$disk"
mkdir -p upper work root kernel pending
# volatile: a host's sync would otherwise flush the machine's whole disk.
rm -rf work/work
mount -t overlay overlay -o "volatile,lowerdir=$layers,upperdir=$disk/upper,workdir=$disk/work" root
# Plain folders, because an overlay cannot be the base of the containers' overlays.
for folder in containerd kubelet rancher; do
  mkdir -p "$folder" "root/var/lib/$folder"
  mount --bind "$folder" "root/var/lib/$folder"
done
cp -r pending/. root/
rm -r pending
chown -R --reference=root/home/core root/home/core
mount --bind -o ro "$tools" root/opt/tools
mount --bind -o ro "$lab_bin" root/opt/lab

# The kernel is the machine's: only net.*, which belongs to the host's namespace, stays writable.
mount -t proc proc root/proc
mount --bind root/proc/sys root/proc/sys
mount --bind root/proc/sys/net root/proc/sys/net
mount -o remount,bind,ro root/proc/sys
for path in root/proc/{sysrq-trigger,irq,bus}; do
  [ ! -e "$path" ] || mount --bind -o ro "$path" "$path"
done
mount -t sysfs -o ro sysfs root/sys
mount -t cgroup2 cgroup2 root/sys/fs/cgroup

show() {
  echo "$2" >"kernel/${1##*/}"
  [ ! -e "root/proc/$1" ] || mount --bind "kernel/${1##*/}" "root/proc/$1"
}
# The kubelet insists on these six values, so it is shown plain files.
show sys/vm/overcommit_memory 1
show sys/vm/panic_on_oom 0
show sys/kernel/panic 10
show sys/kernel/panic_on_oops 1
show sys/kernel/keys/root_maxkeys 1000000
show sys/kernel/keys/root_maxbytes 25000000
show sys/kernel/random/boot_id "$(cat /proc/sys/kernel/random/uuid)"
show swaps "Filename Type Size Used Priority"

mount -t tmpfs -o mode=755 tmpfs root/run
mount -t tmpfs -o mode=755 tmpfs root/dev
for device in null:1:3 zero:1:5 full:1:7 random:1:8 urandom:1:9 tty:5:0; do
  IFS=: read -r node major minor <<<"$device"
  mknod -m 666 "root/dev/$node" c "$major" "$minor"
done
# Nodes of their own and not links to null, because systemd changes the console's mode.
mknod -m 600 root/dev/kmsg c 1 3
mknod -m 600 root/dev/console c 1 3
mkdir root/dev/{pts,shm}
mount -t devpts -o newinstance,ptmxmode=666,gid=5,mode=620 devpts root/dev/pts
ln -s pts/ptmx root/dev/ptmx

hostname "$name"
cd root
mkdir -p .machine
pivot_root . .machine
cd /
hash -r
umount -l /.machine
rmdir /.machine
mount --make-rshared /
exec env -i container=other "$@"
