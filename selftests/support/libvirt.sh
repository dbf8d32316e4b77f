#!/bin/busybox sh
# shellcheck shell=dash
# Process 1 of a libvirt guest. It runs each line that comes on the console. udhcpc calls it too.
if [ $$ != 1 ]; then
	# shellcheck disable=SC2154
	if [ "$1" = bound ]; then
		ifconfig "$interface" "$ip" netmask "$subnet"
		printf '%s\n' ${domain:+"search $domain"} "nameserver $dns" >/etc/resolv.conf
	fi
	exit 0
fi
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
for module in /modules/*; do
	[ ! -e "$module" ] || insmod "$module"
done
echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
dmesg -n 1
stty -echo
while printf '<done>' && read -r line; do
	eval "$line" </dev/null
done
