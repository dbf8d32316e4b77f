#include "sources/vdns/component.h"

#include <limits.h>
#include <unistd.h>

#include "core/resolver/component.h"
#include "core/server/component.h"
#include "core/store/next_server.h"
#include "datapath/component.h"
#include "lib/base/text.h"
#include "lib/host/privileges.h"
#include "lib/openstack/cloud.h"
#include "sources/cluster/component.h"
#include "sources/vdns/commands.h"
#include "sources/vdns/libvirt_source.h"
#include "sources/vdns/model/static_record.h"
#include "sources/vdns/reconciler.h"
#include "sources/vdns/vm_provider.h"

#define DNSMASQ_FILES_MAX 256

struct vdns_inbox *vdns_inbox_of(const struct env *env)
{
	return &((struct reconciler *)env_find(env, &vdns_component))->inbox;
}

const char *vdns_server_for(const struct env *env, const uint8_t *name)
{
	const struct reconciler *reconciler = env_find(env, &vdns_component);

	vector_for_each (each, &reconciler->snapshot.views) {
		struct question question = { &env->store, .view = each->view, .name = name };
		uint8_t qualified[DNS_NAME_MAX];

		if (store_locate(&question, view_qualify(&question, qualified)).zone)
			return vdns_short_name(each->name);
	}
	return NULL;
}

void vdns_run_command(const struct env *env, struct call *call)
{
	vdns_command_run(env_find(env, &vdns_component), call);
}

void vdns_submit(const struct env *env, struct vdns_request *request)
{
	reconciler_submit(env_find(env, &vdns_component), request);
}

static const char *view_name(void *snapshot, uint32_t view)
{
	return vdns_snapshot_view_name(snapshot, view);
}

static bool parse_relative(const char *text, const uint8_t *domain, uint8_t name[DNS_NAME_MAX])
{
	struct error ignored;

	return vdns_reverse_name(text, name) || !vdns_name_in(text, domain, name, &ignored);
}

/* The host's own queries to a bridge's address seem to come on that bridge too. */
static bool is_from_vm(void *self, uint32_t ifindex, const struct ip *client)
{
	const struct reconciler *reconciler = self;
	const struct vdns_snapshot *snapshot = &reconciler->snapshot;
	const struct host *host = watcher_host(reconciler->env->watcher);
	const struct host_link *link = snapshot->links.count ? host_find_link(host, ifindex) : NULL;
	bool leads_to_vm = vm_links_find(&snapshot->links, link);

	vector_for_each (bridge, &snapshot->bridges)
		leads_to_vm |= link && *bridge == ifindex;
	return leads_to_vm && !host_owns(host, client);
}

static int configure(void *self, struct error *error)
{
	struct vdns_settings *settings = &((struct reconciler *)self)->settings;
	struct env *env = ((struct reconciler *)self)->env;
	const sockaddr_vector *external = &env->external_listen;
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	if (!settings->host_name)
		settings->host_name = xstrdup(env->node_name ? env->node_name : host);
	env->openstack_cloud = settings->openstack_cloud;
	settings->reads_crds &= !env->is_controller || env->has_admin;
	settings->default_ttl = env->default_ttl;
	settings->visible_view = external->count ? VIEW_EXTERNAL : VIEW_HOST;
	name_copy(settings->cluster_domain, env->cluster_domain);
	add_bound_addresses(&settings->own_addresses, external->count ? external : &env->listen);
	env->capabilities |= capabilities_to_write(settings->dhcp_options, true) |
			     (settings->dhcp_pid_files.count ? CAPABILITY(CAP_KILL) : 0);
	if (settings->reads_kubevirt && !cluster_of(env)->is_watched)
		return error_set(error, "--kubevirt needs a cluster: see --kubeconfig");
	if (settings->dhcp_pid_files.count && !settings->dhcp_options)
		return error_set(error, "--dhcp-pid-file needs --dhcp-options");
	return 0;
}

static int check_cloud(const char *name, struct error *error)
{
	struct cloud cloud = { 0 };
	int err = cloud_read(&cloud, name, error);

	cloud_free(&cloud);
	return err ? error_wrap(error, "--openstack") : 0;
}

static int open_vdns(void *self, struct error *error)
{
	struct reconciler *reconciler = self;
	struct env *env = reconciler->env;

	env->views = (struct view_names){ vdns_snapshot_find_view, view_name, parse_relative,
					  &reconciler->snapshot };
	forwarding_of(env)->is_from_vm = is_from_vm;
	forwarding_of(env)->vm_context = reconciler;
	reconciler->provider = vm_provider_new(&reconciler->snapshot);
	vector_push(&datapath_of(env)->attach.providers, reconciler->provider);
	if (reconciler_open(reconciler, error))
		return -EINVAL;
	/* With no watcher no source reads it, but --check is to tell of its faults. */
	return !env->watcher && env->openstack_cloud ? check_cloud(env->openstack_cloud, error) : 0;
}

static int load(void *self, struct error *error UNUSED)
{
	struct env *env = self;
	struct reconciler *reconciler = env_find(env, &vdns_component);

	reconciler_load(reconciler);
	env->may_have_backlog |= reconciler->snapshot.links.count > 0;
	return 0;
}

static void close_vdns(void *self)
{
	struct reconciler *reconciler = self;

	reconciler_close(reconciler);
	free(reconciler->provider);
	vector_free(&reconciler->settings.own_addresses);
	free(reconciler->settings.contrail_url);
}

/* So that its Service sends no caller to lists that are still empty. */
static int check_ready(void *self, string_vector *notes UNUSED, struct error *why)
{
	const struct reconciler *reconciler = self;
	const struct env *env = reconciler->env;

	if (env->is_controller && env->has_admin && !reconciler->snapshot.is_complete)
		return error_set(why, "the objects of virtual DNS have not been read yet");
	return 0;
}

static void add_watches(void *self, watch_statuses *statuses)
{
	vector_for_each (source, &((struct reconciler *)self)->sources)
		source->add_status(source->context, statuses);
}

static void describe(void *self, json_object *status)
{
	const struct vdns_snapshot *snapshot = &((struct reconciler *)self)->snapshot;
	json_object *out = json_set_object(status, "vdns"), *leases = NULL;

	json_set_text(out, "state", snapshot->is_complete ? "synced" : "syncing");
	for (enum vdns_kind kind = 0; kind < VDNS_KIND_COUNT; kind++)
		json_set_number(out, vdns_kinds[kind].plural, snapshot->counts[kind]);
	json_set_number(out, "links", snapshot->links.count);
	if (snapshot->leases && !json_object_deep_copy(snapshot->leases, &leases, NULL))
		json_object_object_add(out, "leases", leases);
	status_set_watches(out, add_watches, self);
}

static int check_domain(const char *value, struct error *error)
{
	return cluster_domain_parse(value, (uint8_t[DNS_NAME_MAX]){ 0 }, error);
}

static int set_contrail(void *self, const char *value, struct error *error)
{
	char **url = &((struct reconciler *)self)->settings.contrail_url;

	if (strncmp(value, "http://", strlen("http://")) != 0 &&
	    strncmp(value, "https://", strlen("https://")) != 0)
		return error_set(error, "\"%s\" is not an http:// or https:// address", value);
	free(*url);
	*url = must(strndup(value, strlen(value) - text_ends_with(value, "/")));
	return 0;
}

#define SETTINGS struct reconciler
static const struct setting settings[] = {
	{ "host-name", "NAME",
	  "This host's name in VM objects (default --node, or the system's host name)",
	  SET_TEXT(settings.host_name) },
	{ "vdns-crds", ON_BY_ITSELF,
	  "Read and store virtual DNS objects as custom resources, if the cluster has the CRDs",
	  "on", SET_SWITCH(settings.reads_crds) },
	{ "kubevirt", ON_BY_ITSELF, "Give names to KubeVirt's VirtualMachineInstances",
	  SET_SWITCH(settings.reads_kubevirt) },
	{ "libvirt", "URI", "Serve the guests of this host's libvirt, such as qemu:///system",
	  SET_TEXT(settings.libvirt_uri), .check = libvirt_check_uri },
	{ "vdns-defaults", "DOMAIN",
	  "Give each project a default IPAM, and each Contrail domain a default server under this "
	  "DNS domain",
	  SET_TEXT(settings.defaults_domain), .check = check_domain },
	{ "contrail", "URL", "Read virtual DNS objects from Contrail's config API at this URL",
	  .set = set_contrail },
	{ "contrail-token-file", "FILE", "A file with the Keystone token for --contrail",
	  SET_TEXT(settings.contrail_token_file) },
	{ "contrail-ca", "FILE",
	  "The CA certificates that verify --contrail (default the system's)",
	  SET_TEXT(settings.contrail_ca) },
	{ "contrail-interval", "SECONDS", "The time between polls of Contrail", "10",
	  SET_TIMEOUT(settings.contrail_seconds) },
	{ "openstack", "CLOUD", "Log in to this OpenStack cloud, as named in clouds.yaml",
	  SET_TEXT(settings.openstack_cloud) },
	{ "neutron", ON_BY_ITSELF, "With --openstack, give names to Neutron's ports", "on",
	  SET_SWITCH(settings.reads_neutron) },
	{ "neutron-interval", "SECONDS", "The time between polls of Neutron", "30",
	  SET_TIMEOUT(settings.neutron_seconds) },
	{ "dhcp-options", "FILE",
	  "Write each subnet's DNS servers and domain to this file, for dnsmasq's --dhcp-optsfile",
	  SET_TEXT(settings.dhcp_options) },
	{ "dhcp-pid-file", "FILE",
	  "The PID file of a dnsmasq to signal when --dhcp-options is rewritten",
	  ADD_TEXT(settings.dhcp_pid_files, DNSMASQ_FILES_MAX) },
	{ "leases", "PATH",
	  "Look up VMs' addresses by MAC in this dnsmasq lease file, or libvirt lease folder",
	  ADD_TEXT(settings.leases, DNSMASQ_FILES_MAX) },
	{ 0 },
};

static const struct public_keys public_keys[] = {
	{ "status.vdns", "state links virtualdnses virtualdnsrecords networkipams virtualnetworks "
			 "virtualinterfaces floatingips linklocalservices" },
	{ "status.vdns.watches", WATCH_PUBLIC_KEYS },
	{ 0 },
};

const struct component vdns_component = {
	.size = sizeof(struct reconciler),
	.is_source = true,
	.settings = settings,
	.commands = vdns_commands,
	.public_keys = public_keys,
	.configure = configure,
	.open = open_vdns,
	.start = reconciler_start,
	.stop = reconciler_stop,
	.close = close_vdns,
	.notify = reconciler_notify,
	.check_ready = check_ready,
	.status = describe,
	.watches = add_watches,
};

const struct component vdns_loader_component = { .is_source = true, .open = load };
