#!/bin/bash
# usage: boot.sh EMPTY-FOLDER [FOLDER-TO-SHARE]...
# Becomes systemd, in the caller's network namespace and a root that ends with it. It runs as
# process 1 of new process, mount, UTS, IPC and cgroup namespaces.
set -euo pipefail
mount -t tmpfs -o mode=755 root "$1"
cd "$1"
mkdir dev old proc root run sys tmp
for folder in usr etc var; do
	mkdir -p $folder .layers/$folder/{upper,work}
	mount -t overlay overlay $folder \
		-o "lowerdir=/$folder,upperdir=$1/.layers/$folder/upper,workdir=$1/.layers/$folder/work"
done
ln -s usr/{bin,sbin,lib,lib64} .
for folder in "${@:2}"; do
	mount --bind --mkdir -o ro "$folder" ".$folder"
done

# The machine's devices, settings and other cgroups stay out of its reach.
mount -t tmpfs -o mode=755 dev dev
mkdir dev/{net,pts,shm}
cp -a /dev/{null,zero,full,random,urandom} dev
cp -a /dev/net/tun dev/net
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
[ ! -w proc/sys/kernel/pid_max ]
mount -t sysfs sys sys
mount -o remount,bind,ro sys
mount -t bpf bpf sys/fs/bpf
mount -t cgroup2 cgroup2 sys/fs/cgroup

# So do its services: the only units are empty targets.
for folder in {etc,usr/lib,usr/local/lib}/systemd/system{,-generators,.conf.d}; do
	[ ! -d "$folder" ] || mount -t tmpfs -o mode=755 units "$folder"
done
rm -f usr/sbin/policy-rc.d # a container's keeps packages from restarting their services
for target in default sysinit basic multi-user; do
	printf '[Unit]\nDefaultDependencies=no\n' >usr/lib/systemd/system/$target.target
done

pivot_root . old
umount --lazy /old
mount --make-rshared /
exec env -i container=wiredns setpriv --bounding-set=-sys_boot,-sys_time,-sys_module,-sys_rawio \
	/lib/systemd/systemd --log-target=null
