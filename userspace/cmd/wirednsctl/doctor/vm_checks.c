#include "cmd/wirednsctl/doctor/doctor.h"

#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

#define LIBVIRT_RUN_DIR "/run/libvirt"
#define HOOK "/etc/libvirt/hooks/qemu.d/wiredns"
#define FOLLOW_LIBVIRT \
	"Start wirednsd with --libvirt qemu:///system, or put that key in its config file"
#define VM_ADD "wirednsctl vm add NAME network NAME dev IFACE"
#define VM_SET_ADDRESS "wirednsctl vm set NAME address ADDR..."
#define FINDINGS_PER_CHECK 10

static bool is_tap(const struct host_link *link)
{
	return link->is_ethernet && (link_is(link, "tun") || link_is(link, "macvtap"));
}

static json_object *find_row(json_object *rows, const char *key, const char *value)
{
	json_for_each (row, rows) {
		if (text_equal(json_get_text(row, key), value))
			return row;
	}
	return NULL;
}

static json_object *vdns_watch(const struct examination *examination, const char *name)
{
	return find_row(json_at(examination->status, "vdns", "watches"), "name", name);
}

bool daemon_serves_vms(const struct examination *examination)
{
	json_object *vdns = json_get(examination->status, "vdns");

	return json_get_number(vdns, "virtualnetworks") || json_length(json_get(vdns, "leases")) ||
	       vdns_watch(examination, "libvirt") || vdns_watch(examination, "openstack");
}

bool host_runs_vms(const struct host *host)
{
	vector_for_each (link, &host->links) {
		if (is_tap(link))
			return true;
	}
	return file_exists(LIBVIRT_RUN_DIR);
}

static void check_watch(struct examination *examination, json_object *watch, const char *advice)
{
	const char *name = json_get_text(watch, "name"), *error = json_get_text(watch, "error");

	if (error)
		finding_add(examination, name, FINDING_FAILURE, advice,
			    "the daemon cannot read from %s: %s", name, error);
	else if (text_equal(json_get_text(watch, "state"), "watching") ||
		 text_equal(json_get_text(watch, "state"), "polling"))
		finding_add(examination, name, FINDING_OK, NULL, "the daemon is up to date with %s",
			    name);
	else
		finding_add(examination, name, FINDING_WARNING, advice,
			    "the daemon has not read everything from %s yet", name);
}

void examine_etcd(struct examination *examination)
{
	json_for_each (watch, json_at(examination->status, "etcd", "watches"))
		check_watch(examination, watch,
			    "Check the URLs in --etcd, and that most of etcd's members are up");
}

static void check_libvirt(struct examination *examination)
{
	json_object *watch = vdns_watch(examination, "libvirt");

	if (watch)
		check_watch(examination, watch,
			    "Check that libvirtd runs, and the URI in --libvirt");
	else if (!file_exists(LIBVIRT_RUN_DIR))
		finding_add(examination, "libvirt", FINDING_OK, NULL,
			    "libvirt does not run on this host");
	else if (!access(HOOK, X_OK))
		finding_add(examination, "libvirt", FINDING_NOTE, FOLLOW_LIBVIRT,
			    "wiredns's libvirt hook is installed, but it misses hot-plugged and "
			    "moved interfaces, and VMs that start while the daemon is down");
	else
		finding_add(examination, "libvirt", FINDING_WARNING, FOLLOW_LIBVIRT,
			    "libvirt runs on this host, but nothing tells wiredns of its VMs");
}

static void check_lease_files(struct examination *examination, json_object *files)
{
	json_for_each (file, files) {
		const char *path = json_get_text(file, "path");
		size_t leases = json_get_number(file, "leases");

		if (json_get(file, "error"))
			finding_add(examination, "leases", FINDING_WARNING,
				    "Check that --leases names dnsmasq's lease file, or its folder",
				    "%s", json_get_text(file, "error"));
		else if (json_get_number(file, "without_mac"))
			finding_add(examination, "leases", FINDING_WARNING,
				    "Give those VMs their addresses: " VM_SET_ADDRESS,
				    "%s has no MAC address for %zu of its %zu leases, so they "
				    "cannot be matched to VMs",
				    path, json_get_number(file, "without_mac"), leases);
		else
			finding_add(examination, "leases", FINDING_OK, NULL, "%s has %zu lease%s",
				    path, leases, leases == 1 ? "" : "s");
	}
}

/* Returns whether there is room for one more finding of its kind. */
static bool count_finding(struct examination *examination, const char *check, size_t *count)
{
	if (++*count == FINDINGS_PER_CHECK + 1)
		finding_add(examination, check, FINDING_WARNING,
			    "To see every VM, run: wirednsctl vm show",
			    "there are more findings like these, which are not shown");
	return *count <= FINDINGS_PER_CHECK;
}

static bool awaits_lease(json_object *vm)
{
	return text_equal(json_get_text(vm, "state"), "bound") && json_get(vm, "mac") &&
	       !json_length(json_get(vm, "addresses"));
}

static void check_leases(struct examination *examination, json_object *vms)
{
	json_object *files = json_at(examination->status, "vdns", "leases");
	bool has_source = json_length(files) || vdns_watch(examination, "libvirt");
	size_t count = 0;

	check_lease_files(examination, files);
	json_for_each (vm, vms) {
		if (awaits_lease(vm) && count_finding(examination, "leases", &count))
			finding_add(
				examination, "leases", FINDING_WARNING,
				has_source
					? "Check that the guest uses DHCP, or run: " VM_SET_ADDRESS
					: "Start wirednsd with --leases, or run: " VM_SET_ADDRESS,
				"vm %s has no DNS name, since no DHCP lease is known for its MAC "
				"address %s",
				json_get_text(vm, "name"), json_get_text(vm, "mac"));
	}
	if (!count && !json_length(files))
		finding_add(examination, "leases", FINDING_OK, NULL,
			    "no VM is waiting for a DHCP lease");
}

/* libvirt names its guests' taps, also those that are not served. */
static bool has_known_vm(json_object *vms, const char *dev)
{
	json_for_each (vm, vms) {
		if (text_equal(json_get_text(vm, "dev"), dev) &&
		    (text_equal(json_get_text(vm, "state"), "bound") ||
		     text_equal(json_get_text(vm, "source"), "libvirt")))
			return true;
	}
	return false;
}

static void report_unknown_tap(struct examination *examination, const char *tap, json_object *vms)
{
	const char *host = json_get_text(find_row(vms, "dev", tap), "host");
	const char *advice = "To serve the VM on this link, run: " VM_ADD;

	if (host)
		advice = "If that VM now runs on this host, run: wirednsctl vm set NAME dev IFACE";
	else if (vdns_watch(examination, "libvirt") || vdns_watch(examination, "openstack"))
		advice = "Look for its VM in `wirednsctl problem show`. If it is not there, "
			 "run: " VM_ADD;
	finding_add(examination, "taps", FINDING_WARNING, advice,
		    "%s is not the link of any known VM%s%s", tap,
		    host ? "; a VM has a link of that name, but is registered on host " : "",
		    host ? host : "");
}

static const char *advice_for(json_object *vm)
{
	if (text_equal(json_get_text(vm, "source"), "openstack"))
		return "Look at the VM's port: openstack port show ID";
	if (text_equal(json_get_text(vm, "source"), "libvirt"))
		return "Correct the VM in libvirt, or use wirednsctl to add what is missing";
	return "Correct the VM with `wirednsctl vm set`, or remove it with `wirednsctl vm del`";
}

/* A VM in tenant mode is bound, and has no program. */
static void check_taps(struct examination *examination, const struct host *host, json_object *vms)
{
	AUTO_PUT json_object *links = list_from_daemon(examination, "taps", "link show");
	const char *failure = json_text_at(examination->status, "kernel", "error");
	size_t served = 0, count = 0;

	if (failure)
		finding_add(examination, "taps", FINDING_FAILURE, NULL,
			    "the daemon cannot serve any VM: %s", failure);
	vector_for_each (tap, &host->links) {
		json_object *link = find_row(links, "name", tap->name);

		if (json_get(link, "error"))
			finding_add(examination, "taps", FINDING_FAILURE, NULL,
				    "cannot attach to %s: %s", tap->name,
				    json_get_text(link, "error"));
		else if (json_get(link, "vm"))
			served += json_get_bool(link, "attached");
		else if (is_tap(tap) && !link && !has_known_vm(vms, tap->name) &&
			 count_finding(examination, "taps", &count))
			report_unknown_tap(examination, tap->name, vms);
	}
	json_for_each (vm, vms) {
		if (json_get(vm, "dev") && json_get(vm, "problem") && !awaits_lease(vm) &&
		    count_finding(examination, "taps", &count))
			finding_add(examination, "taps", FINDING_WARNING, advice_for(vm),
				    "vm %s: %s", json_get_text(vm, "name"),
				    json_get_text(vm, "problem"));
	}
	if (!failure)
		finding_add(examination, "taps", FINDING_OK, NULL, "%zu VM link%s served", served,
			    served == 1 ? " is" : "s are");
}

/* Restarting a libvirt network makes a new bridge, and leaves running guests' taps out of it. */
static void check_bridges(struct examination *examination, const struct host *host,
			  json_object *vms)
{
	size_t count = 0;

	vector_for_each (tap, &host->links) {
		json_object *vm = find_row(vms, "dev", tap->name);

		if (!tap->master && text_equal(json_get_text(vm, "source"), "libvirt") &&
		    text_equal(json_get_text(vm, "state"), "bound") &&
		    count_finding(examination, "bridge", &count))
			finding_add(examination, "bridge", FINDING_WARNING,
				    "If its network was restarted, run: systemctl restart libvirtd",
				    "%s of vm %s is in no bridge, so that guest reaches nothing "
				    "but wiredns",
				    tap->name, json_get_text(vm, "name"));
	}
}

void examine_vms(struct examination *examination, const struct host *host)
{
	AUTO_PUT json_object *vms = NULL;

	if (!examination->status) {
		finding_add(
			examination, "daemon", FINDING_WARNING,
			"Start wirednsd, or name its socket with --socket",
			"no daemon answers at %s, so libvirt, leases and taps were not examined",
			examination->socket);
		return;
	}
	vms = list_from_daemon(examination, "taps", "vm show");
	if (vdns_watch(examination, "openstack"))
		check_watch(examination, vdns_watch(examination, "openstack"),
			    "Check that `openstack port list` works with that cloud, as an admin");
	/* Nova's libvirt need not be followed as well. */
	if (!vdns_watch(examination, "openstack") || vdns_watch(examination, "libvirt"))
		check_libvirt(examination);
	check_leases(examination, vms);
	check_taps(examination, host, vms);
	check_bridges(examination, host, vms);
	examine_daemon(examination);
}
