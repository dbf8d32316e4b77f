#!/bin/busybox sh
# shellcheck shell=dash
# Process 1 of a guest that runs a stock kernel. Each check prints "ok NAME" or "FAILED NAME".
/bin/busybox --install -s /bin
export PATH=/usr/sbin:/usr/bin:/bin
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mount -t bpf bpf /sys/fs/bpf
for module in /modules/*; do
	insmod "$module"
done

# This shell prefers its own applets to the real programs.
ip() { /usr/bin/ip "$@"; }
tc() { /usr/bin/tc "$@"; }
pod() { nsenter -n/run/netns/pod "$@"; }

check() {
	name=$1
	shift
	if "$@"; then echo "ok $name"; else echo "FAILED $name" && cat /run/log; fi
}

start() {
	: >/run/log # the background job may open it later than we look
	wirednsd --records /run/z.test.zone --listen 0.0.0.0 --intercept 10.96.0.10 \
		--intercept fd00:96::a --upstream 192.0.2.1 --state-dir /run/state "$@" 2>/run/log &
	daemon=$!
	until grep -q 'info: ready' /run/log || ! kill -0 $daemon; do sleep 0.2; done
}

stop() {
	kill -KILL $daemon
	wait $daemon
}

# The first value of that key in a command's JSON.
field() { # KEY WORD...
	key=$1
	shift
	wirednsctl -p "$@" | tr -d '",:' | awk -v key="$key" '$1 == key { print $2; exit }'
}

hits() {
	field answered stats show
}

# answers SERVER: a short and a long hit, a negative answer, and a miss.
answers() {
	before=$(hits)
	pod /usr/bin/dig "@$1" +time=5 +tries=1 web.z.test long.z.test TXT no.z.test \
		"$(cat /proc/sys/kernel/random/uuid).wild.z.test" >/run/dig
	grep -q 192.0.2.1 /run/dig && grep -q xxxx /run/dig && grep -q NXDOMAIN /run/dig &&
		grep -q 192.0.2.2 /run/dig && [ "$(hits)" -eq $((before + 3)) ]
}

answers_over_tcp() {
	pod /usr/bin/dig "@$1" +tcp +time=5 +tries=1 long.z.test TXT | grep -q xxxx
}

is_put_back() {
	for _ in $(seq 50); do
		grep -q 'is put back' /run/log && break
		sleep 0.2
	done
	wirednsctl link attach 'none*' && answers 10.96.0.10
}

is_attached() {
	[ "$(field hook link show "$1")" = "$2" ]
}

method() {
	field method link show veth0
}

is_clean() {
	! find /sys/fs/bpf | grep -E '/(wiredns|xdp)' && ! ip link show | grep xdp &&
		! tc qdisc show | grep clsact
}

foreign_count() {
	bpftool map dump name foreign_seen | awk '/"value"/ { sum += $2 } END { print sum }'
}

foreign_sees_traffic() {
	before=$(foreign_count)
	pod ping -c 1 -W 5 10.244.0.1 >/dev/null && [ "$(foreign_count)" -gt "$before" ]
}

join() { # NODE-LINK POD-LINK THIRD-BYTE
	ip address add "10.244.$3.1/24" dev "$1"
	ip link set "$1" up
	pod /usr/bin/ip address add "10.244.$3.2/24" dev "$2"
	pod /usr/bin/ip link set "$2" up
}

upgrade() {
	stop
	rm /sys/fs/bpf/wiredns/v3/wiredns_tc
	start
}

# The long text needs more room than a veth has at its tail.
printf 'web A 192.0.2.1\n*.wild A 192.0.2.2\nlong TXT %s\n' "$(seq 150 | sed 's/.*/x/' | tr -d '\n')" \
	>/run/z.test.zone
ip link set lo up
ip netns add pod
ip link add veth0 type veth peer name pod0 netns pod
join veth0 pod0 0
ip address add fd00:244::1/64 dev veth0 nodad
pod /usr/bin/ip address add fd00:244::2/64 dev pod0 nodad
pod /usr/bin/ip route add default via 10.244.0.1
pod /usr/bin/ip route add ::/0 via fd00:244::1
pod /usr/bin/ethtool -K pod0 gro on

start --attach veth0
echo "kernel $(uname -r)"
for program in xdp tc serve; do
	echo "verified $program $(verified_instructions /sys/fs/bpf/wiredns/v3/wiredns_$program)"
done
echo "tc by $(method)"
for hook in generic native tc; do
	wirednsctl link attach veth0 hook $hook
	check "$hook, IPv4" answers 10.96.0.10
	check "$hook, IPv6" answers fd00:96::a
	check "$hook, TCP" answers_over_tcp fd00:96::a
done
tc qdisc delete dev veth0 clsact 2>/dev/null || rm /sys/fs/bpf/wiredns/links/*
check "a detached program is put back" is_put_back

ip link add link veth0 name vlan5 type vlan id 5
pod /usr/bin/ip link add link pod0 name vlan5 type vlan id 5
join vlan5 vlan5 5
pod /usr/bin/ip route replace 10.96.0.10 via 10.244.5.1
check "a VLAN device" answers 10.96.0.10
check "a VLAN device, TCP" answers_over_tcp 10.96.0.10
ip link delete vlan5
pod /usr/bin/ip link delete vlan5

upgrade
check "tc after an upgrade" answers 10.96.0.10
wirednsctl link attach veth0 hook native
echo "XDP by $(method)"
if [ "$(method)" = dispatcher ]; then
	xdp-loader load veth0 /foreign.bpf.o --prog-name foreign_xdp --prio 60
	upgrade
	check "the dispatcher after an upgrade" answers 10.96.0.10
	check "it has one program of ours" [ "$(xdp-loader status veth0 | grep -c wiredns_xdp)" = 1 ]
	check "a foreign XDP program shares the link" foreign_sees_traffic
	wirednsctl link attach veth0 hook tc
else
	# This kernel keeps programs that resize frames out of libxdp's dispatcher.
	upgrade
	check "XDP after an upgrade" answers 10.96.0.10
	wirednsctl link attach veth0 hook tc
	xdp-loader load veth0 /foreign.bpf.o --prog-name foreign_xdp
	wirednsctl link attach veth0 hook native
	check "a dispatcher that we cannot join leaves us on tc" is_attached veth0 tc
fi
check "the foreign XDP program is still there" foreign_sees_traffic
xdp-loader unload veth0 --all

# Two virtio NICs on one hub.
ip link set eth1 netns pod
join eth0 eth1 9
wirednsctl link attach eth0
check "auto is native on a NIC" is_attached eth0 native
check "a NIC" answers 10.244.9.1
wirednsctl link detach eth0
bpftool prog loadall /foreign.bpf.o /sys/fs/bpf/foreign
ip link set eth0 xdp pinned /sys/fs/bpf/foreign/foreign_xdp
wirednsctl link attach eth0
check "auto falls back on a NIC that is taken" is_attached eth0 tc
check "a NIC under tc" answers 10.244.9.1
ip link set eth0 xdp off
wirednsctl link attach eth0 hook native

stop
wirednsctl unload
check "unload leaves nothing" is_clean

tc qdisc add dev veth0 clsact
tc filter add dev veth0 ingress prio 1 bpf da pinned /sys/fs/bpf/foreign/foreign_tc
start
check "tc goes before a foreign filter" answers 10.96.0.10
check "a foreign filter sees the rest" foreign_sees_traffic
wirednsctl unload
check "and outlives ours" foreign_sees_traffic

check "clang 19's programs are verified too" bpftool prog loadall /clang-19.bpf.o /sys/fs/bpf/other

echo "finished"
reboot -f
