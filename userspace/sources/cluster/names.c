#include "sources/cluster/names.h"

#include "lib/base/log.h"
#include "lib/dns/address_name.h"
#include "sources/cluster/backends.h"

/* One Service's name, and its changeset under way. */
struct builder {
	const struct cluster_options *options;
	struct changeset *changeset;
	uint8_t name[DNS_NAME_MAX];
};

static struct changeset *start(const struct cluster_object *object)
{
	struct changeset *changeset = changeset_new(object_text(object, object->label), VIEW_HOST);

	changeset->is_authoritative = changeset->is_in_cluster_dns = true;
	return changeset;
}

static struct changeset *finish(struct changeset *changeset, const struct cluster_object *object)
{
	struct problems problems = { .origin = object->origin };

	changeset_finish(changeset, &problems);
	if (problems.count)
		log_warning("%s", problems.messages.items[0]);
	problems_clear(&problems);
	return changeset;
}

static bool namespace_name_of(const struct cluster_options *options,
			      const struct cluster_object *object, const char *branch,
			      uint8_t name[DNS_NAME_MAX])
{
	return name_make_child(name, branch, options->domain) &&
	       name_make_child(name, object_text(object, object->namespace), name);
}

bool service_name_of(const struct cluster_options *options, const struct cluster_object *object,
		     uint8_t name[DNS_NAME_MAX])
{
	return namespace_name_of(options, object, "svc", name) &&
	       name_make_child(name, object_text(object, object->service), name);
}

struct changeset *namespace_changeset(const struct cluster_options *options,
				      const struct cluster_object *namespace)
{
	struct changeset *changeset = start(namespace);
	uint8_t name[DNS_NAME_MAX];

	if (namespace_name_of(options, namespace, "svc", name))
		changeset_mark(changeset, name, CLAIM_EXISTS);
	if (options->pod_names && namespace_name_of(options, namespace, "pod", name))
		changeset_mark(changeset, name, CLAIM_ADDRESS_NAMES);
	return finish(changeset, namespace);
}

struct changeset *stand_in_changeset(const struct cluster_options *options,
				     const struct cluster_object *stand_in, bool has_cluster_dns)
{
	struct changeset *changeset = start(stand_in);
	uint8_t name[DNS_NAME_MAX];

	diagnostics_add(&changeset->diagnostics, VERDICT_FORBIDDEN, "%s",
			object_text(stand_in, stand_in->refusal));
	if (service_name_of(options, stand_in, name))
		changeset_mark(changeset, name,
			       has_cluster_dns ? CLAIM_PASS_THROUGH : CLAIM_INCOMPLETE);
	return finish(changeset, stand_in);
}

static void add_ptr(const struct builder *builder, const uint8_t *host)
{
	struct ip ip = host_address(host);
	uint8_t name[DNS_NAME_MAX];

	address_to_reverse_name(&ip, name);
	changeset_add_target(builder->changeset, name, DNS_PTR, builder->name,
			     builder->options->ttl);
}

/*
 * CoreDNS gives a CNAME for each FQDN, beside any addresses. One name cannot have that (RFC 2181,
 * 10.1), so such a Service is left to it. Without it the addresses win, or else one of the names.
 */
static void add_aliases(struct builder *builder, const cluster_objects *slices,
			bool has_cluster_dns)
{
	bool has_addresses = false, has_several = false;
	const uint8_t *chosen = NULL;

	vector_for_each (slice, slices) {
		has_addresses |= (*slice)->addresses.count > 0;
		vector_for_each (alias, &(*slice)->aliases) {
			const uint8_t *target = object_name(*slice, alias->target);

			has_several |= chosen && !name_equal(chosen, target);
			/* The same on every node, in whatever order the slices came. */
			if (!chosen || strcmp((const char *)target, (const char *)chosen) < 0)
				chosen = target;
		}
	}
	if (!chosen)
		return;
	if (!has_addresses)
		changeset_add_target(builder->changeset, builder->name, DNS_CNAME, chosen,
				     builder->options->ttl);
	if (!has_addresses && !has_several)
		return;
	if (has_cluster_dns)
		changeset_mark(builder->changeset, builder->name, CLAIM_PASS_THROUGH);
	else
		diagnostics_add(&builder->changeset->diagnostics, VERDICT_OUTRANKED,
				"a name can have only one CNAME and no address beside it, so only "
				"%s is served",
				has_addresses ? "each address of its EndpointSlices"
					      : name_text(chosen).text);
}

struct changeset *service_changeset(const struct cluster_options *options,
				    const struct cluster_object *service,
				    const cluster_objects *slices, bool has_cluster_dns)
{
	struct builder builder = { .options = options, .changeset = start(service) };

	if (!service_name_of(options, service, builder.name))
		return builder.changeset;
	if (service->type == SERVICE_EXTERNAL_NAME) {
		changeset_add_target(builder.changeset, builder.name, DNS_CNAME,
				     object_name(service, service->external_name), options->ttl);
	} else if (service->type == SERVICE_HEADLESS) {
		add_backends(builder.changeset, builder.name, options->ttl,
			     (const struct cluster_object *const *)slices->items, slices->count);
		if (!slices->count)
			diagnostics_add(&builder.changeset->diagnostics, VERDICT_EMPTY,
					"Service %s has no ready endpoint",
					object_text(service, service->service));
		add_aliases(&builder, slices, has_cluster_dns);
	} else {
		add_backends(builder.changeset, builder.name, options->ttl, &service, 1);
		hosts_for_each (host, &service->addresses)
			add_ptr(&builder, host);
		if (has_cluster_dns && !options->all_endpoints)
			changeset_mark(builder.changeset, builder.name, CLAIM_CLUSTER_DNS_HOSTS);
	}
	return finish(builder.changeset, service);
}

bool service_has_endpoint_names(const struct cluster_options *options,
				const struct cluster_object *service)
{
	return service && (service->type == SERVICE_HEADLESS ||
			   (service->type == SERVICE_CLUSTER_IP && options->all_endpoints));
}

/* Those with a hostname, or the rest. */
static void add_endpoints(byte_vector *hosts, const struct cluster_object *slice,
			  size_t service_length, bool with_hostname)
{
	hosts_for_each (host, &slice->addresses) {
		if (!!host_label_length(host) == with_hostname &&
		    endpoint_has_name(host, service_length))
			vector_append(hosts, host, host_size(host));
	}
}

struct changeset *slice_changeset(const struct cluster_options *options,
				  const struct cluster_object *slice)
{
	struct builder builder = { .options = options, .changeset = start(slice) };
	AUTO_VECTOR byte_vector hosts = { 0 };
	uint8_t name[DNS_NAME_MAX];

	/* A host name may be in several slices, and an address in several Services. */
	builder.changeset->priority = PRIORITY_POOLED;
	if (!service_name_of(options, slice, builder.name))
		return builder.changeset;
	/* Most clients take an address's first PTR for its name. */
	add_endpoints(&hosts, slice, name_length(builder.name), true);
	add_endpoints(&hosts, slice, name_length(builder.name), false);
	changeset_take_hosts(builder.changeset, host_list_new(builder.name, &hosts, options->ttl),
			     !slice->aliases.count);
	vector_for_each (alias, &slice->aliases) {
		if (name_make_child(name, object_text(slice, alias->hostname), builder.name))
			changeset_add_target(builder.changeset, name, DNS_CNAME,
					     object_name(slice, alias->target), options->ttl);
	}
	return finish(builder.changeset, slice);
}
