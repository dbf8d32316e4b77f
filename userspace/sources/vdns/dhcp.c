#include "sources/vdns/dhcp.h"

#include <ctype.h>
#include <signal.h>
#include <stdio.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "sources/vdns/vm_links.h"

/* The network's name, less the default scope. A second subnet of a family gets "-2". */
static char *tag_of(const struct vdns_object *network, unsigned number)
{
	static const char *const defaults[] = { DEFAULT_DOMAIN ":", DEFAULT_PROJECT ":" };
	const char *name = vdns_key(network);
	char *tag;

	for (size_t i = 0;
	     i < ARRAY_SIZE(defaults) && !strncmp(name, defaults[i], strlen(defaults[i])); i++)
		name += strlen(defaults[i]);
	if (vdns_has(network, FIELD_DHCP_TAG))
		name = vdns_text(network, FIELD_DHCP_TAG);
	tag = number > 1 ? xformat("%s-%u", name, number) : xstrdup(name);
	for (char *at = tag; *at; at++) {
		if (!isalnum((unsigned char)*at) && !strchr("-_.", *at))
			*at = *at == ':' ? '.' : '_';
	}
	return tag;
}

static void add_server(FILE *out, const struct prefix *subnet, const struct ip *server)
{
	if (server->is_ipv6 == subnet->ip.is_ipv6)
		fprintf(out, server->is_ipv6 ? ",[%s]" : ",%s", ip_text(server).text);
}

/* Returns false if the subnet leaves its servers to the IPAM. */
static bool add_own_servers(FILE *out, const struct vdns_object *network,
			    const struct prefix *subnet)
{
	bool is_listed = false;

	vdns_for_each_item (item, vdns_text(network, FIELD_NAME_SERVERS)) {
		if (!is_listed)
			is_listed = item.value.length == subnet->length &&
				    prefix_covers(subnet, &item.value);
		else if (item.value.length == 8 * ip_size(&item.value.ip))
			add_server(out, subnet, &item.value.ip);
		else
			break;
	}
	return is_listed;
}

/* An option with no value is one that dnsmasq does not send. */
static void add_subnet(FILE *out, const struct vdns_object *network, const struct prefix *subnet,
		       const char *tag)
{
	const struct vdns_object *ipam = network->parent, *owner = vdns_view_owner(network);
	bool is_tenant_mode = ipam && vdns_choice(ipam, FIELD_MODE) == DNS_MODE_TENANT,
	     is_ipv6 = subnet->ip.is_ipv6;
	const struct vdns_object *domain_owner = is_tenant_mode ? ipam : owner;
	struct ip own = subnet_dns_address(network, subnet);

	fprintf(out, "# %s/%u\ntag:%s,option%s:dns-server", ip_text(&subnet->ip).text,
		subnet->length, tag, is_ipv6 ? "6" : "");
	if (!add_own_servers(out, network, subnet)) {
		if (owner)
			add_server(out, subnet, &own);
		vdns_for_each_item (server, is_tenant_mode ? vdns_text(ipam, FIELD_SERVERS) : "")
			add_server(out, subnet, &server.value.ip);
	}
	fputc('\n', out);
	if (domain_owner && vdns_has(domain_owner, FIELD_DOMAIN))
		fprintf(out, "tag:%s,%s,%s\n", tag,
			is_ipv6 ? "option6:domain-search" : "option:domain-name",
			vdns_text(domain_owner, FIELD_DOMAIN));
}

static void add_network(FILE *out, const struct vdns_object *network)
{
	unsigned counts[2] = { 0 };

	vdns_for_each_item (subnet, vdns_text(network, FIELD_SUBNETS)) {
		AUTO_FREE char *tag = tag_of(network, ++counts[subnet.value.ip.is_ipv6]);

		add_subnet(out, network, &subnet.value, tag);
	}
}

/* The file may be left from a dnsmasq that is gone, and the number be another process's now. */
static void reload_dnsmasq(const char *pid_file)
{
	AUTO_FREE char *number = NULL, *program = NULL;
	struct error ignored;
	long pid = file_read_text(pid_file, 64, &number, &ignored) ? 0 : strtol(number, NULL, 10);
	AUTO_FREE char *path = xformat("/proc/%ld/comm", pid);

	if (!file_read_text(path, 64, &program, &ignored) && pid > 1 &&
	    !strcmp(program, "dnsmasq\n") && kill((pid_t)pid, SIGHUP))
		log_warning("cannot signal the dnsmasq whose PID is in %s, so it keeps its old "
			    "DHCP options: %s",
			    pid_file, strerror(errno));
}

static char *render(const struct vdns_model *model)
{
	AUTO_VECTOR vdns_objects networks = { 0 };
	char *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	vdns_for_each (network, model, VDNS_NETWORK) {
		if (network->is_active)
			vector_push(&networks, network);
	}
	vector_sort(&networks, vdns_by_age);
	fputs("# Written by wirednsd.\n", out);
	vector_for_each (network, &networks)
		add_network(out, *network);
	return must(fclose(out) ? NULL : text);
}

void dhcp_file_update(struct dhcp_file *file, const struct vdns_model *model)
{
	const struct vdns_settings *settings = model->settings;
	AUTO_FREE char *text = render(model);
	uint64_t digest = hash_text(text, 0);
	struct error error;

	if (digest != file->digest) {
		int err = file_replace_public(settings->dhcp_options, text, strlen(text), &error);

		if (err && !file->has_failed)
			log_warning("--dhcp-options: %s; trying again", error.text);
		file->has_failed = err;
		file->digest = err ? 0 : digest;
		for (size_t i = 0; !err && i < settings->dhcp_pid_files.count; i++)
			reload_dnsmasq(settings->dhcp_pid_files.items[i]);
	}
}
