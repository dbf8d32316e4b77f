# shellcheck shell=bash
# Shared by the scripts beside it. Sourcing it moves to the top of the source tree.

set -euo pipefail
script=$(realpath "$0")
caller_folder=$PWD
cd "$(dirname "$script")/.."
# Debian's Python modules belong to /usr/bin/python3, and ip and bpftool live in sbin.
export PATH=/usr/sbin:/usr/bin:/sbin:/bin:$PATH

step() {
	printf '\n== %s\n' "$*"
}

die() {
	printf '%s: %s\n' "${script##*/}" "$*" >&2
	exit 1
}

from_caller() { # PATH
	(cd "$caller_folder" && realpath --canonicalize-missing -- "$1")
}

version() {
	sed -n 's/.*WIREDNS_VERSION "\(.*\)"/\1/p' userspace/lib/base/version.h
}

go_architecture() {
	uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/'
}

other_architecture() {
	if [ "$(go_architecture)" = arm64 ]; then echo amd64; else echo arm64; fi
}

triplet() { # ARCH
	echo "$1-linux-gnu" | sed 's/amd64/x86_64/; s/arm64/aarch64/'
}

as_root() {
	if [ "$(id -u)" -eq 0 ]; then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo --preserve-env=CI,WIREDNS_CACHE,WIREDNS_CRDS,WIREDNS_SEEDS,WIREDNS_SOAK \
			--preserve-env=WIREDNS_RELEASE,WIREDNS_COREDNS,WIREDNS_SCREENSHOTS "$@"
	else
		die "this needs root, and sudo is not installed"
	fi
}

# The packages that wiredns is linked with.
# shellcheck disable=SC2034
libraries=(libc6-dev libbpf-dev libxdp-dev libjson-c-dev libevent-dev libyaml-dev
	libmnl-dev libcurl4-openssl-dev libssl-dev libpcre2-dev)

cache=${WIREDNS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/wiredns}
export WIREDNS_CACHE=$cache
